"""Spatial attention with entropy-driven feature selection (equations 4 and 5)."""

from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.pooling_transformer import to_tokens


def channel_entropy(maps: Tensor) -> Tensor:
    """Equation 4: (N, C, H, W) to (N, C). In float32, because the ranking is discrete."""
    maps = maps.detach().float()
    return (maps.sigmoid() * F.softplus(-maps)).mean((2, 3))


class EFSAttention(nn.Module):
    def __init__(self, kept: int) -> None:
        super().__init__()
        self.mix = nn.Linear(kept, 1)

    def forward(self, maps: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Equation 5: the weighted maps, and the selection that weighted them."""
        entropy = channel_entropy(maps)
        kept = entropy.topk(self.mix.in_features, largest=False).indices
        # Moving each weight to its channel equals gathering the channels, without the copy.
        weights = self.mix.weight.new_zeros(entropy.shape)
        weights = weights.scatter(1, kept, self.mix.weight.expand_as(kept))
        mixed = (to_tokens(maps) * weights[:, None, None].to(maps.dtype)).sum(-1)
        attention = (mixed + self.mix.bias).sigmoid()[:, None].to(maps.dtype)
        seen = {"attention": attention, "channels": maps, "entropy": entropy, "kept": kept}
        return maps * attention, seen
