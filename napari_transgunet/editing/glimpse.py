"""What the refiner is shown of a slice. Training and editing share it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

SIDE = 128
MASK, WANTED, UNWANTED, REFERENCE = 4, 5, 6, 7
"""Channels. The first four are the picture's colours and its equalised grey."""

_RANKS = np.linspace(0, 1, 33)
_DOT = 5
_EARLIER = 0.6


@dataclass(frozen=True, eq=False)
class Hint:
    """A click, a scribble or a box."""

    points: np.ndarray
    """(N, 2) rows and columns: the path of the mouse, or a box's first and last corner."""
    positive: bool = True
    is_box: bool = False


def as_input(
    pixels: np.ndarray,
    mask: np.ndarray,
    hints: Sequence[Hint] = (),
    reference: np.ndarray | None = None,
) -> np.ndarray:
    """(8, SIDE, SIDE) from float32 crops of that size, in any units.

    With a `reference`, which is a neighbouring slice, `mask` is that slice's.
    """
    channels = np.zeros((8, SIDE, SIDE), np.float32)
    pixels = np.atleast_3d(pixels)
    low, high = _quantiles(pixels, np.array([0.005, 0.995]))
    channels[:3] = ((pixels - low) / (high - low or 1)).clip(0, 1).transpose(2, 0, 1)
    channels[3], channels[MASK] = _equalised(pixels), mask
    if reference is not None:
        channels[REFERENCE] = _equalised(np.atleast_3d(reference))
    for hint in hints:
        mark(channels, hint)
    return channels


def mark(channels: np.ndarray, hint: Hint) -> None:
    """Draw the latest hint, and dim those before it. A box's outline is unwanted."""
    drawn = channels[WANTED : UNWANTED + 1]
    np.minimum(drawn, _EARLIER, out=drawn)
    points = hint.points[:, ::-1].round().astype(np.int32)
    if hint.is_box:
        cv2.rectangle(channels[UNWANTED], points[0] - 2, points[1] + 2, 1, 2)
    else:
        path = [np.concatenate([points[:1], points])]
        width = _DOT if len(points) == 1 else _DOT - 2
        cv2.polylines(channels[WANTED if hint.positive else UNWANTED], path, False, 1, width)


def _equalised(pixels: np.ndarray) -> np.ndarray:
    """Grey values by their rank, which shows soft tissue as well beside air and bone as alone."""
    grey = pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    levels, first, count = np.unique(_quantiles(grey, _RANKS), True, return_counts=True)
    return np.interp(grey, levels, (first + (count - 1) / 2) / (len(_RANKS) - 1))


def _quantiles(pixels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    ordered = np.sort(pixels[::2, ::2], axis=None)
    return ordered[(shares * (len(ordered) - 1)).round().astype(int)]
