"""Scoring a network in training the way that users will run it."""

from collections.abc import Sequence
from statistics import fmean

from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.card import Card
from napari_transgunet.models.model import Model
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer.examples import IGNORED, Example


def mean_dice(card: Card, network: Network, examples: Sequence[Example]) -> float | None:
    """Over cases and labels, where the truth is known. None if there is nothing to score."""
    model = Model(card, TorchEngine(network, next(network.parameters()).device))
    scores = []
    for example in examples:
        shape = (len(example.known), -1)
        predicted = model.segment(example.scan).labels.reshape(shape)
        classes = example.classes.reshape(shape)
        for number, (label, known) in enumerate(zip(card.labels, example.known.T, strict=True), 1):
            found = (predicted[known] == label.id) & (classes[known] != IGNORED)
            scores.append(dice(found, classes[known] == number))
    counted = [score for score in scores if score is not None]
    return fmean(counted) if counted else None
