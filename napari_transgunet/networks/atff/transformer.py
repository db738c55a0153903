"""The Advanced Transformer block."""

from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.atff.attention import Attention, WindowAttention
from napari_transgunet.networks.atff.config import ATFFConfig


class AdvancedMixFFN(nn.Module):
    """Equations 3 to 5 on (N, h, w, C). One projection serves as all three FC(x_in)."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, hidden)
        self.depthwise = nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden)
        self.first_norm = nn.LayerNorm(hidden)
        self.second_norm = nn.LayerNorm(hidden)
        self.reduce = nn.Linear(hidden, width)

    def forward(self, maps: Tensor) -> Tensor:
        expanded = self.expand(maps)
        local = self.depthwise(expanded.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        y1 = self.first_norm(local + expanded)
        y2 = self.second_norm(y1 + expanded)
        return self.reduce(F.gelu(y2))


class AdvancedTransformerBlock(nn.Module):
    """Half of equation 1: x + LN((S)W-MSA(x)), then x + LN(AMix-FFN(x))."""

    def __init__(self, width: int, config: ATFFConfig, shifted: bool) -> None:
        super().__init__()
        self.attention = WindowAttention(width, config.head_size, config.window, shifted)
        self.attention_norm = nn.LayerNorm(width)
        self.ffn = AdvancedMixFFN(width, width * config.expansion)
        self.ffn_norm = nn.LayerNorm(width)
        # At the usual gain of 1, each untrained branch would be as strong as the signal it joins.
        nn.init.constant_(self.attention_norm.weight, 0.1)
        nn.init.constant_(self.ffn_norm.weight, 0.1)

    def forward(self, maps: Tensor) -> tuple[Tensor, Attention]:
        """(N, h, w, C) to the same shape, and the attention's weights."""
        attended, attention = self.attention(maps)
        maps = maps + self.attention_norm(attended)
        return maps + self.ffn_norm(self.ffn(maps)), attention
