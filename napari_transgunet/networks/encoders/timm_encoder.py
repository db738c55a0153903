"""Any timm backbone as an encoder."""

import logging
from functools import partial
from typing import Any

import timm
from torch import Tensor, nn

from napari_transgunet.errors import InputError
from napari_transgunet.networks.pooling_transformer import to_maps

_STRIDES = (4, 8, 16, 32)


class TimmBackbone(nn.Module):
    """What every encoder that is built around a timm network shares."""

    widths: tuple[int, ...]

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__()
        if not timm.is_model(name) or ("." in name and name not in timm.list_pretrained()):
            raise InputError(f"There is no encoder {name!r}; use p2t_small or a timm name.")
        self.repository: str | None = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
        """Where the Hugging Face Hub keeps its pretrained weights."""
        self._create = partial(timm.create_model, name, features_only=True, **options)
        self.backbone = self._create()

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        """Take the weights of timm's classifier of this name."""
        logging.getLogger("timm.models._builder").setLevel(logging.ERROR)  # lists the unused head
        self.backbone = self._create(
            pretrained=True, pretrained_cfg_overlay={"state_dict": weights}
        )


class TimmEncoder(TimmBackbone):
    """A backbone's own pyramid or, for a plain ViT, one made from four of its blocks."""

    def __init__(self, name: str) -> None:
        options: dict[str, Any] = {}
        if name.startswith(("vit_", "deit")):
            options = {"dynamic_img_size": True, "dynamic_img_pad": True, "out_indices": 4}
        elif name.startswith("swin"):
            options = {"strict_img_size": False}
        super().__init__(name, **options)
        info = self.backbone.feature_info
        strides, widths = info.reduction(), info.channels()  # type: ignore[union-attr,operator]
        pyramid: list[nn.Module]
        if set(strides) == {16}:
            self.taken = list(range(-4, 0))
            doubled = [nn.ConvTranspose2d(widths[0], widths[0], 2, stride=2) for _ in range(3)]
            pyramid = [
                nn.Sequential(doubled[0], nn.GELU(), doubled[1]),
                doubled[2],
                nn.Identity(),
                nn.MaxPool2d(2, ceil_mode=True),
            ]
        elif set(_STRIDES) <= set(strides):
            last_at = {stride: i for i, stride in enumerate(strides)}
            self.taken = [last_at[stride] for stride in _STRIDES]
            pyramid = [nn.Identity() for _ in _STRIDES]
        else:
            raise InputError(f"{name} has maps at strides {strides}; choose one with {_STRIDES}.")
        self.pyramid = nn.ModuleList(pyramid)
        self.widths = tuple(widths[i] for i in self.taken)
        self.channels_last = getattr(self.backbone, "output_fmt", None) == "NHWC"

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.backbone(images)
        return [
            level(to_maps(maps[i]) if self.channels_last else maps[i])
            for i, level in zip(self.taken, self.pyramid, strict=True)
        ]
