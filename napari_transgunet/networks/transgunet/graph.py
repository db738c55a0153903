"""ACS-GNN, the attentional graph network on the skip connection (equations 2 and 3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.pooling_transformer import to_maps, to_tokens
from napari_transgunet.networks.transgunet.config import TransGUNetConfig


def pointwise(inputs: int, outputs: int, groups: int = 1) -> nn.Sequential:
    """A 1x1 convolution with batch norm."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, groups=groups), nn.BatchNorm2d(outputs))


def positional_term(height: int, width: int, channels: int, device: torch.device) -> Tensor:
    """(nodes, nodes): the dot products of the 2D sine-cosine embeddings, over `channels`.

    As sin a sin b + cos a cos b = cos(a - b), it is a term for rows plus a term for columns.
    """
    count = channels // 4
    frequencies = 10000 ** (-torch.arange(count, device=device) / count)

    def along(side: int) -> Tensor:
        place = torch.arange(side, device=device)
        return torch.cos((place[:, None] - place)[..., None] * frequencies).sum(-1) / channels

    table = along(height)[:, None, :, None] + along(width)[None, :, None, :]
    return table.reshape(height * width, -1)


def nearest_nodes(nodes: Tensor, count: int, dilation: int) -> Tensor:
    """Dilated KNN: (N, H, W, C) to (N, H W, K) node numbers, nearest first.

    For unit vectors the squared distance is 2 - 2 cos, so the nearest have the largest cosine
    plus positional term.
    """
    height, width, channels = map(int, nodes.shape[1:])
    with torch.autocast(nodes.device.type, enabled=False):
        unit = F.normalize(nodes.detach().flatten(1, 2).float(), dim=-1)
        cosines = unit @ unit.transpose(1, 2)
    closeness = cosines + positional_term(height, width, channels, nodes.device)
    return closeness.topk(min(count * dilation, height * width)).indices[..., ::dilation]


def max_relative(nodes: Tensor, neighbours: Tensor) -> Tensor:
    """MRConv's aggregate: per channel, the maximum over neighbours of (neighbour - node)."""
    table = nodes.flatten(0, 2)
    first = torch.arange(nodes.shape[0], device=nodes.device) * neighbours.shape[1]
    rows = (neighbours + first[:, None, None]).flatten(0, 1)
    if nodes.requires_grad and not nodes.is_mps:  # spares the backward pass a K-fold copy
        highest = F.embedding_bag(rows, table.float(), mode="max").to(nodes.dtype)
    else:
        highest = F.embedding(rows, table).amax(1)
    return highest.reshape(nodes.shape) - nodes


class NodeAttention(nn.Module):
    """Equation 2's weight for each node: (N, C, H, W) to (N, 1, H, W)."""

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        nodes = to_tokens(maps)
        pooled = nodes.mean(-1) + nodes.amax(-1)  # one shared linear filter, so sum first
        return self.conv(pooled.flatten(1)[:, None]).sigmoid().reshape(pooled.shape)[:, None]


class ACSGNN(nn.Module):
    def __init__(self, width: int, config: TransGUNetConfig) -> None:
        super().__init__()
        self.count, self.dilation = config.neighbours, config.dilation
        self.embed = pointwise(width, width)
        self.update = pointwise(2 * width, 2 * width, groups=4)
        self.attention = NodeAttention(config.attention_kernel) if config.node_attention else None
        self.project = pointwise(2 * width, width)
        self.feed_forward = nn.Sequential(
            pointwise(width, 4 * width), nn.ReLU(), pointwise(4 * width, width)
        )

    def forward(self, maps: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The refined maps, and the graph that refined them."""
        nodes = to_tokens(self.embed(maps))
        neighbours = nearest_nodes(nodes, self.count, self.dilation)
        seen = {"nodes": nodes, "neighbours": neighbours}
        interleaved = torch.stack([nodes, max_relative(nodes, neighbours)], -1).flatten(-2)
        x = F.gelu(self.update(to_maps(interleaved)))
        if self.attention is not None:
            seen["node_attention"] = self.attention(x)
            x = x * seen["node_attention"]
        x = self.project(x) + maps
        return self.feed_forward(x) + x, seen
