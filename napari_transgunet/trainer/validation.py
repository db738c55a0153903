"""Scoring a network in training the way that users will run it."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_transgunet.measuring.overlap import dice, mean_score
from napari_transgunet.models.card import Card
from napari_transgunet.models.logits import margins, winners
from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import as_batch
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.samples import Sample

_GLANCED_PIXELS = 8 * 256**2


def mean_dice(card: Card, network: Network, sources: Sequence[Sequence[Example]]) -> float | None:
    """Over sources, of the mean over their cases and known labels. None with nothing to score."""
    model = Model(card, TorchEngine(network, next(network.parameters()).device, fast=True))
    return mean_score(mean_score(_scores(model, examples)) for examples in sources)


def frames_dice(
    network: Network, samples: Sequence[Sample], positions: Sequence[int] | None = None
) -> float | None:
    """A quick look: the mean over labels, or those at `positions`, on a few frames together."""
    if not (marked := [sample for sample in samples if sample.is_marked]):
        return None
    size = marked[0].classes.shape
    count = min(len(marked), max(1, _GLANCED_PIXELS // marked[0].classes.size))
    chosen = [marked[n] for n in np.linspace(0, len(marked), count + 2)[1:-1].astype(int)]
    engine = TorchEngine(network, next(network.parameters()).device, fast=True)
    logits = engine.run(as_batch([x.frame[0] for x in chosen]), ["logits"])
    truth, known = np.stack([x.classes for x in chosen]), np.stack([x.known for x in chosen])
    numbers = range(1, known.shape[1] + 1)
    drawn = np.stack([winners(margins(x), numbers, (size[0], size[1])) for x in logits["logits"]])
    drawn[truth == IGNORED] = 0
    return mean_score(
        dice(drawn[known[:, n]] == n + 1, truth[known[:, n]] == n + 1)
        for n in (range(known.shape[1]) if positions is None else positions)
    )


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
