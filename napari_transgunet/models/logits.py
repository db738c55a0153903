"""Reading a network's coarse logits, (outputs, h, w), at a slice's resolution."""

from collections.abc import Sequence

import cv2
import numpy as np


def enlarge(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bilinear resize to (rows, columns), edge to edge, as in training."""
    return cv2.resize(plane, size[::-1], interpolation=cv2.INTER_LINEAR)


def margins(logits: np.ndarray) -> np.ndarray:
    """(labels, h, w): each label's logit over the background's."""
    return logits if len(logits) == 1 else logits[1:] - logits[0]


def winners(margins: np.ndarray, ids: Sequence[int], size: tuple[int, int]) -> np.ndarray:
    """For each pixel, the id with the highest margin above zero."""
    labels = np.zeros(size, np.uint8)
    best = np.zeros(size, np.float32)
    for id, margin in zip(ids, margins, strict=True):
        if margin.max() > 0:
            large = enlarge(margin, size)
            np.copyto(labels, id, where=large > best)
            np.maximum(best, large, out=best)
    return labels


def probabilities(logits: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    """(1 + labels, rows, columns), the background first."""
    planes = [enlarge(margin, size) if size else margin for margin in margins(logits)]
    scores = np.stack([np.zeros_like(planes[0]), *planes])
    weights = np.exp(scores - scores.max(0))
    return weights / weights.sum(0)


def doubt(logits: np.ndarray) -> tuple[float, float]:
    """The share of the frame that the network expects to have wrong, and to be a structure."""
    chances = probabilities(logits)
    return float(1 - chances.max(0).mean()), float(1 - chances[0].mean())
