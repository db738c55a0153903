"""Completing partly labelled examples with an earlier model's masks."""

from dataclasses import replace

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import read_card, read_network
from napari_transgunet.models.loading import model_folder
from napari_transgunet.models.model import Model
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example

_SURE, _POSSIBLE = 0.5, 0.03


def adopt_teacher(name_or_folder: str, card: Card, network: Network) -> Model:
    """Give `network` the teacher's weights, and return the teacher."""
    folder = model_folder(name_or_folder)
    taught = read_card(folder)
    if (taught.network, taught.labels) != (card.network, card.labels):
        raise InputError(f"The teacher {folder} has another network or other labels; match them.")
    teacher = read_network(folder, taught)
    network.load_state_dict(teacher.state_dict())
    return Model(taught, TorchEngine(teacher))


def completed(example: Example, teacher: Model) -> Example:
    """Labels that are unknown throughout become model-labelled; where the teacher hesitates, the
    pixel is ignored. What people labelled, and slices that nobody reviewed, stay as they are."""
    classes, known = example.classes.copy(), example.known.copy()
    result = teacher.begin(example.scan)
    for position in np.flatnonzero(~known.any(0)).tolist():
        chance = result.map("probability", label=teacher.card.labels[position].id)
        free = np.isin(classes, (0, position + 1))
        guess = np.select([chance > _SURE, chance > _POSSIBLE], [position + 1, IGNORED])
        classes[free] = guess[free]
        known[:, position] = example.known.any(1)
    return replace(example, classes=classes, known=known)
