"""The P2T encoder (Wu et al. 2022), which the TransGUNet paper uses."""

import re

import torch
from torch import Tensor, nn

from napari_transgunet.networks.pooling_transformer import Stage

SIZES = {  # widths, blocks
    "p2t_tiny": ((48, 96, 240, 384), (2, 2, 6, 3)),
    "p2t_small": ((64, 128, 320, 512), (2, 2, 9, 3)),
    "p2t_base": ((64, 128, 320, 512), (3, 4, 18, 3)),
}
_HEADS = (1, 2, 5, 8)
_EXPANSIONS = (8, 8, 4, 4)
_RATIOS = ((12, 16, 20, 24), (6, 8, 10, 12), (3, 4, 5, 6), (1, 2, 3, 4))
_LAST_DROP_PATH = 0.1
_AUTHORS_PARTS = {"patch_embed": "", "d_convs": "pooling.convs.", "block": "blocks."}


class P2T(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.widths, depths = SIZES[name]
        drops = torch.linspace(0, _LAST_DROP_PATH, sum(depths), device="cpu").split(list(depths))
        self.stages = nn.ModuleList()
        for i, width in enumerate(self.widths):
            if i == 0:
                proj = nn.Conv2d(3, width, 7, stride=4, padding=3)
            else:
                proj = nn.Conv2d(self.widths[i - 1], width, 3, stride=2, padding=1)
            self.stages.append(
                Stage(proj, _HEADS[i], _EXPANSIONS[i], _RATIOS[i], drops[i].tolist())
            )

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        """Take ImageNet weights in the P2T authors' key layout, without their classifier."""

        def ours(key: str) -> str:
            return re.sub(
                r"^(patch_embed|d_convs|block)(\d)\.",
                lambda part: f"stages.{int(part[2]) - 1}.{_AUTHORS_PARTS[part[1]]}",
                re.sub(r"\.(q|kv)\.0\.", r".\1.", key),
            )

        self.load_state_dict({ours(k): v for k, v in weights.items() if not k.startswith("head.")})
