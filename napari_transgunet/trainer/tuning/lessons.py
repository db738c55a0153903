"""From a study's cases to the slices that are trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.samples import Sample, cut_samples
from napari_transgunet.trainer.teaching import completed
from napari_transgunet.trainer.tuning.study import Entry

_MOST_BYTES = 700 << 20
_MOST_SLICES = 4000
_CORRECTED_TIMES = 3
_MOST_EMPTY = 0.25


def on_labels(example: Example, positions: Sequence[int], count: int) -> Example:
    """For a model with `count` labels, whose first are the study's at these `positions`."""
    if len(positions) < example.known.shape[1]:
        numbers = {old + 1: new for new, old in enumerate(positions, 1)} | {IGNORED: IGNORED}
        example = replace(example, classes=lookup(numbers)[example.classes])
    known = np.pad(example.known[:, positions], ((0, 0), (0, count - len(positions))))
    return replace(example, known=known)


def cut(
    examples: Iterable[Example],
    cases: int,
    view: Preprocessing,
    teacher: Model | None,
    taught: dict[int, int],
) -> list[Sample]:
    """So that it does not forget them, a `teacher` marks the labels that nobody accepted."""
    if teacher:
        examples = (completed(example, teacher, taught, careful=False) for example in examples)
    return cut_samples(examples, view, most=max(1, _room(view) // cases))


def fitting(entries: Sequence[Entry], view: Preprocessing) -> list[Entry]:
    """All, or as many as memory has room for a slice of, the corrected ones first."""
    return sorted(entries, key=lambda x: (not x.is_corrected, not x.is_marked))[: _room(view)]


def _room(view: Preprocessing) -> int:
    return min(_MOST_SLICES, _MOST_BYTES // (5 * view.size[0] * view.size[1]))


def glance(examples: Iterable[Example], view: Preprocessing) -> list[Sample]:
    """A few slices of each, for a quick score."""
    return cut_samples(examples, view, most=8)


def balanced(samples: Sequence[Sample]) -> list[Sample]:
    """An epoch in which corrected slices come more often, and empty ones do not swamp the rest."""
    telling = [x for x in samples if x.is_marked or x.corrected is not None]
    empty = [x for x in samples if not x.is_marked and x.corrected is None]
    telling += [x for x in telling if x.corrected is not None] * (_CORRECTED_TIMES - 1)
    times = round(len(empty) * (1 / _MOST_EMPTY - 1) / max(1, len(telling)))
    return telling * max(1, times) + empty
