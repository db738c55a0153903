"""Scaled cosine attention within windows."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_transgunet.networks.atff.windows import Windows

LOWEST_TEMPERATURE = 0.01
_MASKED = -1e4
"""Fits float16, and gives a weight of exactly 0 beside any cosine over a temperature."""


class Attention(NamedTuple):
    """What one block attended to."""

    weights: Tensor
    """(N, windows, heads, K, K)."""
    windows: Windows


class WindowAttention(nn.Module):
    """W-MSA or SW-MSA with equation 2: softmax(cos(Q, K) / tau + B) V.

    Each head learns its own tau, and its own B for each offset between two patches.
    """

    def __init__(self, width: int, head_size: int, side: int, shifted: bool) -> None:
        super().__init__()
        self.heads, self.head_size = width // head_size, head_size
        self.side, self.shifted = side, shifted
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.log_temperature = nn.Parameter(torch.full((self.heads, 1, 1), math.log(0.1)))
        self.position_bias = nn.Parameter(0.02 * torch.randn(self.heads, (2 * side - 1) ** 2))

    def forward(self, maps: Tensor) -> tuple[Tensor, Attention]:
        """(N, h, w, C) to the same shape, and the weights used."""
        windows = Windows(int(maps.shape[1]), int(maps.shape[2]), self.side, self.shifted)
        qkv = self.qkv(windows.split(maps)).unflatten(-1, (3, self.heads, self.head_size))
        queries, keys, values = qkv.permute(3, 0, 1, 4, 2, 5).unbind()
        temperature = self.log_temperature.exp().clamp(min=LOWEST_TEMPERATURE)
        scores = (_unit(queries) / temperature) @ _unit(keys).transpose(-1, -2)
        bias = torch.where(windows.allowed(maps.device)[:, None], self._bias(windows), _MASKED)
        weights = (scores + bias.to(scores.dtype)).softmax(-1)
        mixed = (weights @ values).transpose(2, 3).flatten(3)
        return self.project(windows.join(mixed)), Attention(weights, windows)

    def _bias(self, windows: Windows) -> Tensor:
        """B, (heads, K, K): the table's entry for the query's position minus the key's."""
        span, device = 2 * self.side - 1, self.position_bias.device
        rows, columns = (torch.arange(length, device=device) for length in windows.size)
        places = (rows[:, None] * span + columns).flatten()
        entries = places[:, None] - places + span * span // 2
        return self.position_bias.index_select(1, entries.flatten()).unflatten(1, entries.shape)


def _unit(vectors: Tensor) -> Tensor:
    # The default epsilon is 0 in float16, where a padded patch would then give NaN.
    return F.normalize(vectors, dim=-1, eps=1e-4)
