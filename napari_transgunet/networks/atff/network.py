"""The whole of ATFF (the paper's Figure 1)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from napari_transgunet.networks.atff.attention import Attention
from napari_transgunet.networks.atff.config import SIDES, ATFFConfig
from napari_transgunet.networks.atff.convolutions import DecoderStage, convolution
from napari_transgunet.networks.atff.encoder import EncoderStage
from napari_transgunet.networks.base import Heads, Network, output_count, relabelled, resize

_EXPLAINED_STAGE = 1
"""The encoder stage at stride 8."""


class ATFF(Network):
    """A U of Advanced Transformer stages and convolutions, whose four side outputs are fused."""

    output_layers = ("sides",)

    def __init__(self, config: ATFFConfig | None = None, labels: int = 1) -> None:
        super().__init__()
        self.config = config = config or ATFFConfig()
        outputs = output_count(labels)
        stem, widths, decoded = config.stem_width, config.widths, config.decoder_widths
        skips = (stem, *widths[:-1])
        self.stem = nn.Sequential(convolution(3, stem, 3, stride=2), convolution(stem, stem, 3))
        self.encoder = nn.ModuleList(
            EncoderStage(inputs, width, pairs, config)
            for inputs, width, pairs in zip(skips, widths, config.pairs, strict=True)
        )
        self.decoder = nn.ModuleList(
            DecoderStage(*sizes)
            for sizes in zip((widths[-1], *decoded[:-1]), skips[::-1], decoded, strict=True)
        )
        self.sides = nn.ModuleList(nn.Conv2d(width, outputs, 1) for width in decoded)
        self.fuse = _mean_of_sides(outputs)

    def heads(self, images: Tensor) -> Heads:
        """Equation 6's S_1 to S_4 at strides 16, 8, 4 and 2, then S_fuse at stride 2."""
        return Heads(regions=self._run(images)[0], boundaries=[])

    def explain(self, images: Tensor) -> dict[str, Tensor]:
        """The result, each side's view, and the attention of the last block at stride 8.

        logits            (N, outputs, H / 2, W / 2)
        side_1 to side_4  (N, 1, h, w), coarse to fine: the probability of any label
        window_attention  (N, h, w, K): equation 2's weights for each patch, the mean of the heads
        window_patches    (N, h, w, K): the index into h * w that each weight goes to, or -1
        """
        (*sides, fused), (weights, windows), deep = self._run(images)
        return {
            "logits": fused,
            "features": deep.mean((2, 3)),
            **{name: _foreground(side) for name, side in zip(SIDES, sides, strict=True)},
            "window_attention": windows.join(weights.float().mean(2)),
            "window_patches": windows.attended(images.device).repeat(images.shape[0], 1, 1, 1),
        }

    def relabel(self, sources: Sequence[int | None]) -> None:
        self.sides = nn.ModuleList(relabelled(side, sources) for side in self.sides)
        self.fuse = _mean_of_sides(output_count(len(sources)))

    def _run(self, images: Tensor) -> tuple[list[Tensor], Attention, Tensor]:
        skips = [self.stem(images)]
        for index, stage in enumerate(self.encoder):
            maps, attention = stage(skips[-1])
            skips.append(maps)
            if index == _EXPLAINED_STAGE:
                explained = attention
        maps, deep, sides = skips.pop(), skips[-1], []
        for stage, side in zip(self.decoder, self.sides, strict=True):
            maps = stage(maps, skips.pop())
            sides.append(side(maps))
        joined = torch.cat([resize(side, maps.shape[-2:]) for side in sides], dim=1)
        return [*sides, self.fuse(joined)], explained, deep


def _mean_of_sides(outputs: int) -> nn.Conv2d:
    """What the fusion starts as."""
    fuse = nn.Conv2d(len(SIDES) * outputs, outputs, 1)
    fuse.weight.data = torch.eye(outputs).repeat(1, len(SIDES))[:, :, None, None] / len(SIDES)
    return fuse


def _foreground(logits: Tensor) -> Tensor:
    """(N, outputs, h, w) to the probability of not being background, (N, 1, h, w)."""
    if logits.shape[1] == 1:
        return logits.float().sigmoid()
    return 1 - logits.float().softmax(1)[:, :1]
