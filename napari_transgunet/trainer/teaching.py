"""Completing partly labelled examples with an earlier model's masks."""

from collections.abc import Callable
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


def completed(example: Example, teacher: Model) -> Example:
    """Labels that are unknown throughout become model-labelled, with the teacher's clean-up. Where
    it hesitates on a slice that holds the structure, or on one beside it, the pixel is ignored.

    What people labelled stays as it is, and so do the slices that they left out of a scan.
    """
    if example.known.any(0).all():
        return example
    classes, known = example.classes.copy(), example.known.copy()
    result = teacher.segment(example.scan)
    for position in np.flatnonzero(~known.any(0)).tolist():
        id = teacher.card.labels[position].id
        found = result.labels == id
        doubted = result.map("probability", label=id) > _POSSIBLE
        if result.axis is not None:
            holds = np.moveaxis(found, result.axis, 0).any((1, 2))
            near = np.convolve(holds, [1, 1, 1])[1:-1] > 0
            np.moveaxis(doubted, result.axis, 0)[~near] = False
        free = np.isin(example.classes, (0, position + 1))
        classes[free & doubted & np.isin(classes, (0, position + 1))] = IGNORED
        classes[free & found] = position + 1
    known[:, ~known.any(0)] = known.any(1, keepdims=True) | ~known.any()
    return replace(example, classes=classes, known=known)
