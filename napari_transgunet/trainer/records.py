"""What a model keeps of its training, besides the weights."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from accelerate import Accelerator

from napari_transgunet.models.card import Training
from napari_transgunet.models.familiarity import Familiar
from napari_transgunet.models.looks import traits
from napari_transgunet.models.preprocessing import as_batch
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer.checkpoint import Standing
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.recipe import Recipe
from napari_transgunet.trainer.samples import Sample


def training_record(end: Standing, recipe: Recipe, accelerator: Accelerator) -> Training:
    processes, kind = accelerator.num_processes, accelerator.device.type
    if kind == "cuda":
        hardware = f"{processes} x {torch.cuda.get_device_name()}"
    else:
        hardware = f"{kind.upper()}, threads: {processes * torch.get_num_threads()}"
    return Training(
        steps=end.step,
        samples=end.step * recipe.schedule.batch_size,
        minutes=round(end.seconds / 60, 1),
        hardware=hardware,
    )


def with_traits(examples: Iterable[Example], seen: list[np.ndarray]) -> Iterator[Example]:
    """The same examples, whose traits are added to `seen` as they pass."""
    for example in examples:
        seen.append(traits(example.scan))
        yield example


def familiar_with(
    network: Network, samples: list[Sample], recipe: Recipe, cases: int, frames: int
) -> Familiar:
    """From this many frames, half of them augmented, which stand for other scanners.

    The limit is wider the fewer the cases, and narrower for volumes, which are judged by their
    nearest slices.
    """
    rng, settings = np.random.default_rng(0), recipe.model.preprocessing
    engine = TorchEngine(network, next(network.parameters()).device, fast=True)

    def frame(number: int) -> np.ndarray:
        pixels, classes = samples[rng.integers(len(samples))].frame
        if number % 4 < 2:
            return pixels
        return recipe.augmentation.apply(pixels, classes, settings.size, rng)[0]

    size = engine.batch_size
    batches = (
        as_batch([frame(start + n) for n in range(size)]) for start in range(0, frames, size)
    )
    features = np.concatenate([engine.run(batch, ["features"])["features"] for batch in batches])
    share = 0.99 if settings.plane == "stored" else 0.75
    return Familiar.of(features, share, 1 + 1.5 / cases**0.5)
