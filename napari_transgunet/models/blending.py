"""Letting each slice's answer be steadied by those of the slices on either side of it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from napari_transgunet.models.preprocessing import Frame, Slicer

REACH_MM = 5.0
"""The spread of the Gaussian that weighs a neighbour by its distance. Only the two nearest slices
count, however thin they are, so a header with a made-up spacing does little harm."""


class Answer(NamedTuple):
    frame: Frame
    margins: np.ndarray
    """(labels, h, w), over the frame."""


class Blender:
    """It is given the slices of a stack in runs, each of which adjoins those before."""

    def __init__(self, slicer: Slicer, positions: Sequence[int]) -> None:
        """`positions` are those, among the model's labels, of the ones to blend."""
        self._positions = positions
        self._weights = np.exp(-0.5 * (slicer.gaps() / REACH_MM) ** 2).round(3).tolist()
        self._held: dict[int, Answer] = {}

    def add(self, answers: dict[int, Answer]) -> list[int]:
        """The numbers of the slices to draw: these, and any earlier one that gains a neighbour."""
        earlier = sorted(self._held)
        self._held = {n: self._held[n] for n in earlier[:2] + earlier[-2:]} | answers
        return sorted({*answers, *(n for number in answers for n in self._beside(number))})

    def blended(self, number: int) -> Answer:
        frame, margins = own = self._held[number]
        if not (beside := self._beside(number)):
            return own
        margins = margins.copy()
        for n, weight in beside.items():
            other = self._held[n]
            move = _between(frame, other.frame, margins.shape[1:])
            for position in self._positions:
                margins[position] += weight * _moved(other.margins[position], move)
        margins[self._positions] /= 1 + sum(beside.values())
        return Answer(frame, margins)

    def _beside(self, number: int) -> dict[int, float]:
        near = (n for n in (number - 1, number + 1) if self._positions and n in self._held)
        return {n: weight for n in near if (weight := self._weights[min(n, number)])}


def _between(frame: Frame, other: Frame, cells: tuple[int, ...]) -> np.ndarray:
    """Each slice is cropped by itself. This takes a cell's column and row to the other's."""
    scale = np.divide(frame.extent, other.extent)
    apart = [mine.start - theirs.start for mine, theirs in zip(frame.box, other.box, strict=True)]
    shift = np.multiply(apart, cells) / other.extent + (scale - 1) / 2
    return np.array([[scale[1], 0, shift[1]], [0, scale[0], shift[0]]])


def _moved(plane: np.ndarray, move: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = plane.shape[::-1]
    return cv2.warpAffine(plane, move, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
