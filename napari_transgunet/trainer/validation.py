"""Scoring a network in training the way that users will run it."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.card import Card
from napari_transgunet.models.model import Model
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example


def mean_dice(card: Card, network: Network, sources: Sequence[Sequence[Example]]) -> float | None:
    """Over sources, of the mean over their cases and known labels. None with nothing to score."""
    model = Model(card, TorchEngine(network, next(network.parameters()).device))
    return _mean(_mean(_scores(model, examples)) for examples in sources)


def _scores(model: Model, examples: Sequence[Example]) -> Iterator[float | None]:
    for example in examples:
        shape = (len(example.known), -1)
        predicted = model.segment(example.scan).labels.reshape(shape)
        classes = example.classes.reshape(shape)
        for number, (label, known) in enumerate(
            zip(model.card.labels, example.known.T, strict=True), 1
        ):
            found = (predicted[known] == label.id) & (classes[known] != IGNORED)
            yield dice(found, classes[known] == number)


def _mean(scores: Iterable[float | None]) -> float | None:
    counted = [score for score in scores if score is not None]
    return fmean(counted) if counted else None
