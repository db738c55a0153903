"""One stage of ATFF's encoder."""

from torch import Tensor, nn

from napari_transgunet.networks.atff.attention import Attention
from napari_transgunet.networks.atff.config import ATFFConfig
from napari_transgunet.networks.atff.convolutions import Bottleneck
from napari_transgunet.networks.atff.transformer import AdvancedTransformerBlock


class EncoderStage(nn.Module):
    """A bottleneck block, then equation 1's pairs of window and shifted-window blocks."""

    def __init__(self, inputs: int, width: int, pairs: int, config: ATFFConfig) -> None:
        super().__init__()
        self.bottleneck = Bottleneck(inputs, width)
        self.blocks = nn.ModuleList(
            AdvancedTransformerBlock(width, config, shifted) for shifted in (False, True) * pairs
        )

    def forward(self, maps: Tensor) -> tuple[Tensor, Attention]:
        """(N, inputs, h, w) to (N, width, h / 2, w / 2), and the last block's attention."""
        maps = self.bottleneck(maps).permute(0, 2, 3, 1)
        for block in self.blocks:
            maps, attention = block(maps)
        return maps.permute(0, 3, 1, 2), attention
