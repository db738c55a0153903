"""The small network behind clicks and the slice tools. It knows no particular structure."""

import timm
import torch
from torch import Tensor, nn

from napari_transgunet.networks.atff.convolutions import convolution
from napari_transgunet.networks.base import Heads, Network, resize
from napari_transgunet.networks.pooling_transformer import Stage

ENCODER = "resnet18.a1_in1k"
_SKIPS, _WIDTHS = (128, 64, 64), (128, 64, 32, 16)


class Refiner(Network):
    """Three stages of ResNet-18, two blocks of attention over the whole crop, and a thin decoder.

    It takes the channels of `editing.glimpse.as_input`.
    """

    channels = 8

    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            ENCODER, features_only=True, out_indices=(0, 1, 2, 3), in_chans=self.channels
        )
        self.context = Stage(nn.Conv2d(256, _WIDTHS[0], 1), 4, 2, (1,), drops=(0.0, 0.0))
        steps = list(zip(_WIDTHS, _SKIPS, _WIDTHS[1:], strict=False))
        self.narrow = nn.ModuleList(nn.Conv2d(below, width, 1) for below, _, width in steps)
        self.skips = nn.ModuleList(nn.Conv2d(skip, width, 1) for _, skip, width in steps)
        self.merge = nn.ModuleList(convolution(width, width, 3) for *_, width in steps)
        self.sides = nn.ModuleList(nn.Conv2d(width, 1, 1) for *_, width in steps)

    def heads(self, images: Tensor) -> Heads:
        """At strides 8, 4 and 2."""
        skips = self.encoder(4 * images - 2)
        maps, regions = self.context(skips.pop()), []
        for narrow, skip, merge, side in zip(
            self.narrow, self.skips, self.merge, self.sides, strict=True
        ):
            finer = skip(skips.pop())
            maps = merge(torch.relu(finer + resize(narrow(maps), finer.shape[-2:])))
            regions.append(side(maps))
        return Heads(regions, [])

    def explain(self, images: Tensor) -> dict[str, Tensor]:
        return {"logits": self.heads(images).regions[-1]}
