"""Completing partly labelled examples with an earlier model's masks."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.models.card import Card
from napari_transgunet.models.loading import load_model
from napari_transgunet.models.model import Model
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example

_POSSIBLE = 0.03


def read_teacher(name_or_folder: str, card: Card, announce: Callable[[str], None]) -> Model:
    teacher = load_model(name_or_folder, announce=announce)
    if teacher.card.labels != card.labels:
        raise InputError(f"The teacher {name_or_folder} has other labels; match them.")
    return teacher


def completed(
    example: Example, teacher: Model, ids: Mapping[int, int] | None = None, careful: bool = True
) -> Example:
    """Labels that are unknown throughout become model-labelled, with the teacher's clean-up. Where
    it hesitates on a slice that holds the structure, or on one beside it, the pixel is ignored.

    What people labelled stays as it is, and so do the slices that they left out of a scan.
    `ids` gives the teacher's id for each position of a label that it is to mark; by default, all.
    Unless `careful`, hesitation is not looked for, which saves a second pass.
    """
    ids = dict(enumerate(x.id for x in teacher.card.labels)) if ids is None else ids
    if not (lacking := [position for position in ids if not example.known[:, position].any()]):
        return example
    classes, known = example.classes.copy(), example.known.copy()
    result = teacher.segment(example.scan)
    drawn, before, after = (
        x[None] if result.axis is None else np.moveaxis(x, result.axis, 0)
        for x in (result.labels, example.classes, classes)
    )
    positions = [label.id for label in teacher.card.labels]
    for number, plane in enumerate(after):
        for position in lacking:
            plane[plane == position + 1] = 0
            if careful and (drawn[max(0, number - 1) : number + 2] == ids[position]).any():
                chance = result.explain(number).map("probability", positions.index(ids[position]))
                plane[(chance > _POSSIBLE) & (plane == 0)] = IGNORED
            free = np.isin(before[number], (0, position + 1))
            plane[free & (drawn[number] == ids[position])] = position + 1
    known[:, lacking] = known.any(1, keepdims=True) | ~known.any()
    return replace(example, classes=classes, known=known)
