"""Finding the part of a slice that is worth looking at."""

import cv2
import numpy as np

Box = tuple[slice, slice]

_BODY_MARGIN = 0.12
_BLACK = 0.025
"""Of the picture's range."""


def thinned(pixels: np.ndarray, side: int) -> np.ndarray:
    return pixels[:: max(1, pixels.shape[0] // side), :: max(1, pixels.shape[1] // side)]


def percentiles(pixels: np.ndarray) -> tuple[float, float]:
    ordered = np.sort(pixels, axis=None)
    tail = len(ordered) // 200
    return float(ordered[tail]), float(ordered[-1 - tail])


def _body_box(pixels: np.ndarray) -> Box:
    """The box around 98% of the tissue, with a margin. Thin level lines are the couch."""
    height, width = pixels.shape[:2]
    small = np.atleast_3d(thinned(pixels, 128)).mean(-1)
    small = small - percentiles(small)[0]
    bright = small[small >= small.mean()]
    lit = small > 0.2 * bright.mean() if bright.size else small > 0
    tissue = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 1), np.uint8))
    if not tissue.any():
        return _whole(pixels)

    def span(profile: np.ndarray, side: int) -> slice:
        share = np.cumsum(np.r_[0, profile]) / profile.sum()
        start, stop = np.interp([0.01, 0.99], share, np.linspace(0, side, len(share)))
        margin = _BODY_MARGIN * (stop - start)
        return slice(max(0, int(start - margin)), min(side, int(stop + margin) + 1))

    return span(tissue.sum(1), height), span(tissue.sum(0), width)


def _picture_box(pixels: np.ndarray) -> Box:
    """The box around the large lit areas. Text and symbols in a black border are too thin."""
    small = np.atleast_3d(thinned(pixels, 128)).max(-1)
    low, high = percentiles(small)
    bright = small > low + _BLACK * (high - low)
    lit = cv2.morphologyEx(bright.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    pieces = cv2.connectedComponentsWithStats(lit)[2][1:]
    if pieces[:, 4].sum() < 0.1 * lit.size:
        return _whole(pixels)
    left, top, width, height, _ = pieces[pieces[:, 4] > 0.1 * pieces[:, 4].max()].T

    def span(starts: np.ndarray, lengths: np.ndarray, axis: int) -> slice:
        step, stop = pixels.shape[axis] / small.shape[axis], (starts + lengths).max()
        start = int(max(0, starts.min() - 2) * step)
        return slice(start, min(pixels.shape[axis], int((stop + 2) * step)))

    return span(top, height, 0), span(left, width, 1)


def _whole(pixels: np.ndarray) -> Box:
    return slice(0, pixels.shape[0]), slice(0, pixels.shape[1])


BOXES = {"none": _whole, "body": _body_box, "picture": _picture_box}
