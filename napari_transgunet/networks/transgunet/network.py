"""The whole of TransGUNet."""

from collections.abc import Sequence

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers import LayerNorm2d
from torch import Tensor, nn

from napari_transgunet.networks.base import Heads, Network, output_count, relabelled, resize
from napari_transgunet.networks.encoders import p2t
from napari_transgunet.networks.encoders.dino import DinoEncoder
from napari_transgunet.networks.encoders.timm_encoder import TimmEncoder
from napari_transgunet.networks.pooling_transformer import Stage
from napari_transgunet.networks.transgunet.config import TransGUNetConfig
from napari_transgunet.networks.transgunet.skip import SkipConnection


class TransGUNet(Network):
    """Takes images with values from 0 to 1. The defaults are the paper's, with random weights."""

    output_layers = ("region_heads", "boundary_heads")
    imagenet: Tensor

    def __init__(self, config: TransGUNetConfig | None = None, labels: int = 1) -> None:
        super().__init__()
        config = config or TransGUNetConfig()
        statistics = torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])[..., None, None]
        self.register_buffer("imagenet", statistics, persistent=False)
        name = config.encoder
        from_timm = DinoEncoder if "_dinov2" in name else TimmEncoder
        self.encoder = p2t.P2T(name) if name in p2t.SIZES else from_timm(name)
        self.skip = SkipConnection(self.encoder.widths, config)
        widths = (config.reduced_channels, *config.decoder_widths)
        self.decoder = nn.ModuleList(
            nn.Sequential(
                Stage(
                    nn.Conv2d(below + config.reduced_channels, width, 3, padding=1),
                    config.decoder_heads,
                    config.decoder_expansion,
                    ratios,
                    bias=False,
                ),
                LayerNorm2d(width, eps=1e-5),
            )
            for below, width, ratios in zip(
                widths[:-1], widths[1:], config.decoder_pooling, strict=True
            )
        )
        self.region_heads = nn.ModuleList(nn.Conv2d(w, output_count(labels), 1) for w in widths)
        self.boundary_heads = nn.ModuleList(nn.Conv2d(w, 1, 1) for w in widths)

    def heads(self, images: Tensor) -> Heads:
        """R_i and B_i of equation 7, at strides 32, 16, 8 and 4."""
        stages, _ = self._decode(images)
        return Heads(
            [head(x) for head, x in zip(self.region_heads, stages, strict=True)],
            [head(x) for head, x in zip(self.boundary_heads, stages, strict=True)],
        )

    def explain(self, images: Tensor) -> dict[str, Tensor]:
        stages, seen = self._decode(images)
        boundary = self.boundary_heads[-1](stages[-1]).sigmoid()
        return {"logits": self.region_heads[-1](stages[-1]), "boundary": boundary, **seen}

    def relabel(self, sources: Sequence[int | None]) -> None:
        self.region_heads = nn.ModuleList(relabelled(head, sources) for head in self.region_heads)

    def _decode(self, images: Tensor) -> tuple[list[Tensor], dict[str, Tensor]]:
        """D_1 to D_4, and what the skip connection saw."""
        mean, spread = self.imagenet.unbind()
        maps = self.encoder((images - mean) / spread)
        skips, seen = self.skip(maps)
        stages = [skips.pop()]
        for stage, skip in zip(self.decoder, reversed(skips), strict=True):
            stages.append(stage(torch.cat([skip, resize(stages[-1], skip.shape[-2:])], 1)))
        return stages, seen | {"features": maps[2].mean((2, 3))}
