"""DINOv2 (Oquab et al. 2023), a plain ViT with patches of 14, as an encoder."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.base import resize
from napari_transgunet.networks.encoders.timm_encoder import TimmBackbone
from napari_transgunet.networks.pooling_transformer import to_maps, to_tokens

_PATCH = 14


class DinoEncoder(TimmBackbone):
    """Patches blur edges, so the finest map comes from the image itself. The last block, which
    knows most, keeps its own grid in place of stride 16."""

    def __init__(self, name: str) -> None:
        super().__init__(name, dynamic_img_size=True, out_indices=(-7, -4, -1))
        info: Any = self.backbone.feature_info
        width = info.channels()[0]
        self.widths = (32, 64, width, width)
        self.edges = nn.Sequential(_halving(3, 16), _halving(16, 32))
        self.doubling = nn.ConvTranspose2d(width, 64, 2, stride=2)

    def forward(self, images: Tensor) -> list[Tensor]:
        sides = [int(side) for side in images.shape[-2:]]
        # Padding to whole patches would shift the maps against the image; resizing does not.
        whole = resize(images, [max(1, round(side / _PATCH)) * _PATCH for side in sides])
        middle, late, last = (
            to_maps(F.layer_norm(to_tokens(maps), self.widths[-1:]))
            for maps in self.backbone(whole)
        )
        eighth = resize(self.doubling(middle), [-(-side // 8) for side in sides])
        return [self.edges(images), eighth, last, F.max_pool2d(late, 2, ceil_mode=True)]


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
