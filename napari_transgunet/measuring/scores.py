"""Every score of one label in one case."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from napari_transgunet.measuring.boxes import bounding_box
from napari_transgunet.measuring.distance import hausdorff
from napari_transgunet.measuring.overlap import CERTAIN, THRESHOLD, Counts
from napari_transgunet.measuring.saliency import e_measure, s_measure, weighted_f
from napari_transgunet.scans.geometry import Geometry

Status = Literal["found", "missed", "spurious", "empty", "unknown"]
"""The label is in both masks, the truth only, the prediction only, neither, or has no truth."""

TITLES = {
    "dice": "Dice",
    "iou": "IoU",
    "hd": "HD",
    "hd95": "HD95",
    "accuracy": "Accuracy",
    "recall": "Recall",
    "weighted_f": "Weighted F",
    "s_measure": "S-measure",
    "e_measure": "E-measure",
    "mae": "MAE",
    "dice_over_thresholds": "Dice (256)",
    "iou_over_thresholds": "IoU (256)",
    "e_measure_max": "Max E",
}
OVER_THRESHOLDS = ("dice_over_thresholds", "iou_over_thresholds", "e_measure_max")
DISTANCES = ("hd", "hd95")


@dataclass(frozen=True, eq=False)
class Scores:
    status: Status
    values: dict[str, float] = field(default_factory=dict)
    """By the keys of TITLES. A score that does not exist is left out."""
    e_curve: np.ndarray | None = None
    """The E-measure at each threshold, since the best one is chosen over all cases."""


def score(
    levels: np.ndarray,
    truth: np.ndarray,
    geometry: Geometry,
    known: np.ndarray,
    ignored: np.ndarray | None = None,
) -> Scores:
    """Compare levels from 0 to 255 with a boolean truth, both (slices, rows, columns), on the
    slices that are `known`. Voxels that are `ignored` must be 0 in both."""
    if not known.any():
        return Scores("unknown")
    box = bounding_box(levels, truth)
    kept = known[box[0]]
    inner_levels, inner_truth = levels[box][kept], truth[box][kept]
    voxels = int(known.sum()) * truth[0].size
    voxels -= 0 if ignored is None else int(np.count_nonzero(ignored, (1, 2))[known].sum())
    counts = Counts.of(inner_levels, inner_truth, voxels)
    predicted, present = inner_levels.max(initial=0) >= THRESHOLD, inner_truth.any()
    if not predicted and not present:
        return Scores("empty")
    weighted, structure, e_curve = _by_slice(levels, truth, np.flatnonzero(kept) + box[0].start)
    values = {
        "dice": counts.dice[THRESHOLD],
        "iou": counts.iou[THRESHOLD],
        "accuracy": counts.accuracy[THRESHOLD],
        "recall": counts.recall[THRESHOLD],
        "weighted_f": weighted,
        "s_measure": structure,
        "e_measure": e_curve[THRESHOLD],
        # A voxel is on the wrong side of as many thresholds as its level is off.
        "mae": (counts.fp + counts.fn)[1:].sum() / CERTAIN / voxels,
        "dice_over_thresholds": counts.dice.mean(),
        "iou_over_thresholds": counts.iou.mean(),
    }
    if predicted and present:
        distances = hausdorff(levels >= THRESHOLD, truth, geometry, known, ignored)
        values.update(zip(DISTANCES, distances, strict=False))
    status: Status = "missed" if not predicted else "found" if present else "spurious"
    return Scores(status, {key: float(value) for key, value in values.items()}, e_curve)


def _by_slice(
    levels: np.ndarray, truth: np.ndarray, slices: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The scores that are defined for pictures, averaged over the slices on which either mask
    has the label. A slice with a prediction and no truth scores 0."""
    weighted, structure, e_curve, count = 0.0, 0.0, np.zeros(CERTAIN + 1), 0
    for index in slices:
        if truth[index].any():
            weighted += weighted_f(levels[index], truth[index])
            structure += s_measure(levels[index], truth[index])
            e_curve += e_measure(levels[index], truth[index])
            count += 1
        elif levels[index].max() >= THRESHOLD:
            count += 1
    return weighted / count, structure / count, e_curve / count
