"""Weighted F, S-measure and E-measure (TransGUNet's equations 10 to 12).

Each takes one picture: a prediction as 8-bit levels, and a boolean truth that is not empty.
"""

from itertools import product

import numpy as np

from napari_transgunet.measuring.boxes import bounding_box
from napari_transgunet.measuring.overlap import CERTAIN, Counts

_BLUR_RADIUS = 3


def weighted_f(levels: np.ndarray, truth: np.ndarray) -> float:
    """Margolin et al. 2014, with beta = 1.

    A miss counts less among correct neighbours, and a false alarm more the farther out it lies.
    """
    from scipy import ndimage

    box = bounding_box(levels, truth, margin=_BLUR_RADIUS)
    truth = truth[box]
    error = np.abs(levels[box] / CERTAIN - truth)
    distance, nearest = ndimage.distance_transform_edt(~truth, return_indices=True)
    around = ndimage.gaussian_filter(error[*nearest], 5, radius=_BLUR_RADIUS, mode="constant")
    missed = np.minimum(error, around)[truth].sum()
    alarms = ~truth & (error > 0)
    false = (error[alarms] * (2 - 0.5 ** (distance[alarms] / 5))).sum()
    found = truth.sum() - missed
    return float(2 * found / (2 * found + false + missed))


def s_measure(levels: np.ndarray, truth: np.ndarray) -> float:
    """Fan et al. 2017: the mean of an object-aware and a region-aware similarity."""
    if truth.all():
        return float(levels.mean() / CERTAIN)
    share = np.count_nonzero(truth) / truth.size
    objects = share * _evenly_certain(levels[truth])
    objects += (1 - share) * _evenly_certain(CERTAIN - levels[~truth])
    halves = []
    for counts in (np.count_nonzero(truth, axis=1), np.count_nonzero(truth, axis=0)):
        cut = round(np.average(np.arange(len(counts)), weights=counts)) + 1
        halves.append((slice(cut), slice(cut, None)))
    quarters = [(levels[part], truth[part]) for part in product(*halves)]
    regions = sum(x.size / truth.size * _similarity(x, y) for x, y in quarters if x.size)
    return max(0.0, float(objects + regions) / 2)


def e_measure(levels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Fan et al. 2018, at each of the 256 thresholds.

    A pixel's enhanced alignment depends only on whether it is a true or false positive or
    negative, so the four counts give the mean.
    """
    box = bounding_box(levels, truth)
    counts = Counts.of(levels[box], truth[box], truth.size)
    if truth.all():
        return counts.recall
    x = np.array([[1], [1], [0], [0]]) - (counts.tp + counts.fp) / truth.size
    y = np.array([[1], [0], [1], [0]]) - (counts.tp + counts.fn) / truth.size
    enhanced = (1 + 2 * x * y / (x**2 + y**2)) ** 2 / 4
    return (enhanced * counts).sum(0) / truth.size


def _evenly_certain(levels: np.ndarray) -> float:
    total, squares = _sums(levels)
    mean = total / levels.size / CERTAIN
    variance = (levels.size * squares - total**2) / (levels.size * max(levels.size - 1, 1))
    return 2 * mean / (mean**2 + 1 + variance**0.5 / CERTAIN)


def _similarity(levels: np.ndarray, truth: np.ndarray) -> float:
    """SSIM without its constants, in whole numbers so that 0 / 0 is recognised exactly."""
    n, (x, xx) = levels.size, _sums(levels)
    y, xy = CERTAIN * int(np.count_nonzero(truth)), CERTAIN * int(levels[truth].sum())
    above = 4 * x * y * (n * xy - x * y)
    below = (x**2 + y**2) * (n * xx - x**2 + n * CERTAIN * y - y**2)
    return above / below if below else 1.0


def _sums(levels: np.ndarray) -> tuple[int, int]:
    """The sum of the levels and of their squares."""
    return int(levels.sum()), int(np.square(levels, dtype=np.uint16).sum())
