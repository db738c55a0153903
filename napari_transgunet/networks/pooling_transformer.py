"""The pyramid pooling transformer (P2T) stage, used by the P2T encoder and TransGUNet's decoder."""

from collections.abc import Sequence

import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.base import constant_on_cuda


def to_tokens(maps: Tensor) -> Tensor:
    """(N, C, H, W) to (N, H, W, C), which is free for channels-last memory."""
    return maps.permute(0, 2, 3, 1)


def to_maps(tokens: Tensor) -> Tensor:
    """(N, H, W, C) to (N, C, H, W)."""
    return tokens.permute(0, 3, 1, 2)


def depthwise(width: int) -> nn.Conv2d:
    return nn.Conv2d(width, width, 3, padding=1, groups=width)


@constant_on_cuda
def _averages(side: int, ratio: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """(round(side / ratio), side): adaptive average pooling along one axis, as a matrix.

    PyTorch's own operator refuses uneven windows on Apple MPS.
    """
    count = max(1, round(side / ratio))
    cell = torch.arange(count, device=device)[:, None]
    pixel = torch.arange(side, device=device)
    inside = ((pixel + 1) * count > cell * side) & (pixel * count < (cell + 1) * side)
    return (inside / inside.sum(1, keepdim=True)).to(dtype)


class PyramidPooling(nn.Module):
    """Pools (N, H, W, C) at several ratios and joins the results as (N, tokens, C)."""

    def __init__(self, width: int, ratios: Sequence[int]) -> None:
        super().__init__()
        self.ratios = tuple(ratios)
        self.convs = nn.ModuleList(depthwise(width) for _ in ratios)

    def forward(self, x: Tensor) -> Tensor:
        height, width, channels = map(int, x.shape[1:])
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        rows = [_averages(height, ratio, x.dtype, x.device) for ratio in self.ratios]
        strips = (torch.cat(rows) @ x.flatten(2)).unflatten(2, (width, channels))
        tokens = []
        for strip, ratio, conv in zip(
            strips.split([int(r.shape[0]) for r in rows], 1), self.ratios, self.convs, strict=True
        ):
            pooled = _averages(width, ratio, x.dtype, x.device) @ strip
            tokens.append((pooled + to_tokens(conv(to_maps(pooled)))).flatten(1, 2))
        return torch.cat(tokens, 1)


class PoolingAttention(nn.Module):
    """Every position attends to the pooled tokens."""

    def __init__(self, width: int, heads: int, bias: bool) -> None:
        super().__init__()
        self.heads = heads
        self.q = nn.Linear(width, width, bias=bias)
        self.kv = nn.Linear(width, 2 * width, bias=bias)
        self.norm = nn.LayerNorm(width)
        self.proj = nn.Linear(width, width)

    def forward(self, x: Tensor, pooled: Tensor) -> Tensor:
        keys, values = self.kv(self.norm(pooled)).chunk(2, -1)
        q, k, v = (
            tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for tokens in (self.q(x).flatten(1, 2), keys, values)
        )
        return self.proj(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape))


class InvertedBottleneck(nn.Module):
    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width * expansion, 1)
        self.conv = depthwise(width * expansion)
        self.fc2 = nn.Conv2d(width * expansion, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return to_tokens(self.fc2(F.hardswish(self.conv(F.hardswish(self.fc1(to_maps(x)))))))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, expansion: int, bias: bool, drop: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attn = PoolingAttention(width, heads, bias)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = InvertedBottleneck(width, expansion)
        self.drop = DropPath(drop)

    def forward(self, x: Tensor, pooling: PyramidPooling) -> Tensor:
        normed = self.norm1(x)
        x = x + self.drop(self.attn(normed, pooling(normed)))
        return x + self.drop(self.mlp(self.norm2(x)))


class Stage(nn.Module):
    """A convolution with layer norm, then one block for each drop-path rate. Maps in and out."""

    def __init__(
        self,
        proj: nn.Conv2d,
        heads: int,
        expansion: int,
        ratios: Sequence[int],
        drops: Sequence[float] = (0.0,),
        bias: bool = True,
    ) -> None:
        super().__init__()
        width = proj.out_channels
        self.proj = proj
        self.norm = nn.LayerNorm(width)
        self.pooling = PyramidPooling(width, ratios)
        self.blocks = nn.ModuleList(Block(width, heads, expansion, bias, drop) for drop in drops)

    def forward(self, maps: Tensor) -> Tensor:
        x = self.norm(to_tokens(self.proj(maps)))
        for block in self.blocks:
            x = block(x, self.pooling)
        return to_maps(x)
