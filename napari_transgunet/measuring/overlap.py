"""Scores that count voxels (ATFF's equations 8 to 11)."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

CERTAIN = 255
"""A prediction is held as 8-bit levels, and this level is probability 1."""
THRESHOLD = 128
"""The lowest level that counts as predicted."""


def dice(pred: np.ndarray, truth: np.ndarray) -> float | None:
    """Dice of two boolean arrays; None when both are empty."""
    total = np.count_nonzero(pred) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(pred & truth) / total) if total else None


def mean_score(scores: Iterable[float | None]) -> float | None:
    """Of those that exist."""
    counted = [score for score in scores if score is not None]
    return fmean(counted) if counted else None


class Counts(NamedTuple):
    """True and false positives and negatives at each of the 256 thresholds, level >= threshold.

    Its scores are 0 where they would be 0 / 0.
    """

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, truth: np.ndarray, voxels: int) -> Self:
        """From a crop of a grid with so many voxels, outside which both masks are 0."""
        inside = np.bincount(levels[truth], minlength=CERTAIN + 1)
        outside = np.bincount(levels[~truth & (levels > 0)], minlength=CERTAIN + 1)
        outside[0] = voxels - inside.sum() - outside.sum()
        tp, fp = inside[::-1].cumsum()[::-1], outside[::-1].cumsum()[::-1]
        return cls(tp, fp, tp[0] - tp, fp[0] - fp)

    @property
    def voxels(self) -> np.ndarray:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def dice(self) -> np.ndarray:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn).clip(min=1)

    @property
    def iou(self) -> np.ndarray:
        return self.tp / (self.tp + self.fp + self.fn).clip(min=1)

    @property
    def accuracy(self) -> np.ndarray:
        return (self.tp + self.tn) / self.voxels

    @property
    def recall(self) -> np.ndarray:
        return self.tp / (self.tp + self.fn).clip(min=1)
