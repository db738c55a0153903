"""Each score's spread over the cases, as a box and a dot for every case."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.measuring.evaluation import Evaluation
from napari_transgunet.measuring.scores import DISTANCES
from napari_transgunet.measuring.tables import number, titles

_LOWER_IS_BETTER = (*DISTANCES, "mae")


@dataclass(frozen=True)
class Strip:
    """One label's values, as percentages of the axis."""

    name: str
    quartiles: list[float]
    dots: list[tuple[float, str]]
    """Each with the text shown when the mouse is over it."""


@dataclass(frozen=True)
class Chart:
    title: str
    lower_is_better: bool
    top: float
    """The end of the axis, which starts at 0."""
    strips: list[Strip]


def charts(evaluation: Evaluation) -> list[Chart]:
    """A chart for every score that some case has."""
    return [
        _chart(evaluation, key, title)
        for key, title in titles(evaluation).items()
        if evaluation.mean[key] is not None
    ]


def _chart(evaluation: Evaluation, key: str, title: str) -> Chart:
    highest = max(row.values[key] for row in evaluation.having(key, evaluation.rows))
    top = _rounded_up(highest) if key in _LOWER_IS_BETTER else 1

    def along(values: ArrayLike) -> list[float]:
        return (100 * np.asarray(values) / top).round(2).tolist()

    strips = []
    for id, rows in evaluation.by_label.items():
        if scored := {row.files.name: row.values[key] for row in evaluation.having(key, rows)}:
            values = list(scored.values())
            texts = [f"{name}: {number(key, value)}" for name, value in scored.items()]
            dots = list(zip(along(values), texts, strict=True))
            quartiles = along(np.percentile(values, (25, 50, 75)))
            strips.append(Strip(evaluation.names[id], quartiles, dots))
    return Chart(title, key in _LOWER_IS_BETTER, top, strips)


def _rounded_up(value: float) -> float:
    if value <= 0:
        return 1
    power = 10 ** np.floor(np.log10(value))
    return float(next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value))
