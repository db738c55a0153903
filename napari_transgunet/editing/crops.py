"""The part of a slice that the refiner looks at, and the way there and back."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from napari_transgunet.editing.glimpse import SIDE, Hint
from napari_transgunet.editing.stack import Stack
from napari_transgunet.models.logits import enlarge
from napari_transgunet.models.preprocessing import finite, resample

_MARGIN = 1.65
_LEAST_ASPECT = 0.65
_LEAST_PIXELS = 28


@dataclass(frozen=True, eq=False)
class Crop:
    start: np.ndarray
    stop: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, stack: Stack, least: float = 0) -> Self:
        """With room to spare around these (N, 2) points, and at `least` this long."""
        shape, steps = np.array(stack.labels.shape[1:]), stack.steps[1:]
        low, high = points.min(0), points.max(0) + 1
        lengths = (high - low) * steps * _MARGIN
        least = max(least, _LEAST_ASPECT * lengths.max(), _LEAST_PIXELS * steps.min())
        sides = np.minimum(np.ceil(np.maximum(lengths, least) / steps), shape).astype(int)
        start = np.round((low + high - sides) / 2).astype(int).clip(0, shape - sides)
        return cls(start, start + sides)

    @property
    def box(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start.tolist(), self.stop.tolist(), strict=True))

    @property
    def sides(self) -> np.ndarray:
        return self.stop - self.start

    def is_like(self, other: Crop) -> bool:
        moved = np.abs([self.start - other.start, self.stop - other.stop]).sum(0)
        return bool((moved < 0.25 * self.sides).all())

    def pixels(self, stack: Stack, number: int) -> np.ndarray:
        part = self._thinned(stack.pixels[number])
        values = finite(part[..., :3] if part.ndim == 3 else part)
        return resample(values.clip(*stack.window) if stack.window else values, (SIDE, SIDE))

    def mask(self, stack: Stack, number: int, label: int) -> np.ndarray:
        """Boolean."""
        return self.region(self._thinned(stack.labels[number]) == label)

    @staticmethod
    def region(part: np.ndarray) -> np.ndarray:
        return resample(part.astype(np.float32, order="C"), (SIDE, SIDE)) >= 0.5

    def hint(self, hint: Hint) -> Hint:
        return replace(hint, points=(hint.points - self.start + 0.5) * SIDE / self.sides - 0.5)

    def corners(self, region: np.ndarray) -> np.ndarray:
        """On the slice, the first and last pixel of the box around a region of the crop."""
        return self.start + corners(region, self.sides / SIDE)

    def enlarged(self, values: np.ndarray) -> np.ndarray:
        """Values that cover the crop, at the slice's own resolution."""
        return enlarge(values.astype(np.float32, copy=False), tuple(self.sides.tolist()))

    def _thinned(self, plane: np.ndarray) -> np.ndarray:
        """A large picture then costs no more than a small one."""
        down, across = np.maximum(self.sides // (3 * SIDE), 1)
        return np.asarray(plane[self.box][down // 2 :: down, across // 2 :: across])


def corners(region: np.ndarray, scale: np.ndarray | float = 1) -> np.ndarray:
    """(2, 2), or (0, 2) for an empty region."""
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8, order="C"))
    found = np.array([[top, left], [top + height, left + width]]) * scale - [[0], [1]]
    return found if width else found[:0]


def pieces_at(region: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected pieces of a region that touch the seeds. All are boolean planes."""
    count, pieces = cv2.connectedComponents(region.astype(np.uint8, order="C"))
    touched = np.bincount(pieces[seeds & region], minlength=count) > 0
    return touched.take(pieces.astype(np.intp, copy=False))


def widened(region: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(region.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)
