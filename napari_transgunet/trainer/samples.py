"""Training slices, and the batches that are drawn from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import default_rng

from napari_transgunet.errors import InputError
from napari_transgunet.models.preprocessing import Preprocessing, Slicer, as_batch
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.recipe import Recipe


@dataclass(frozen=True)
class Sample:
    pixels: np.ndarray
    """A frame, in 8 bits to save memory."""
    classes: np.ndarray
    known: np.ndarray
    """(labels,)"""

    @property
    def is_marked(self) -> bool:
        """Whether it shows any structure."""
        return bool(((self.classes != 0) & (self.classes != IGNORED)).any())


def cut_samples(examples: Iterable[Example], settings: Preprocessing) -> list[Sample]:
    """One epoch: every slice of which something is known, as the model will see it."""
    samples = []
    for example in examples:
        slicer = Slicer(example.scan, settings)
        classes, known = _truth_by_slice(example, slicer)
        for number in np.flatnonzero(known.any(1)).tolist():
            frame = slicer.frame(number)
            cut = np.ascontiguousarray(classes[number][frame.box])
            small = cv2.resize(cut, settings.size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            pixels = (frame.pixels * 255).round().astype(np.uint8)
            samples += [Sample(pixels, small, known[number])] * example.repeat
    if not samples:
        raise InputError("No slice is marked as truth; check the sidecars beside the masks.")
    return samples


def _truth_by_slice(example: Example, slicer: Slicer) -> tuple[np.ndarray, np.ndarray]:
    if not example.scan.is_volume or slicer.view.axes[0] == 0:
        order = [slicer.number(index) for index in range(len(slicer))]
        return slicer.stack(example.classes), example.known[order]
    # The model's slices cross the file's, so what is unknown lies in rows or columns of them.
    labelled = example.known.any(0)
    classes = example.classes.copy()
    classes[(example.known != labelled).any(1)] = IGNORED
    return slicer.stack(classes), np.tile(labelled, (len(slicer), 1))


class Batches:
    """One process's share of each step's batch.

    A batch depends on the seed and the step alone, so a resumed run, and a run on any number of
    processes, sees the same pictures.
    """

    def __init__(
        self, samples: list[Sample], recipe: Recipe, rank: int = 0, ranks: int = 1
    ) -> None:
        if recipe.schedule.batch_size % ranks:
            raise InputError(f"Set schedule.batch_size to a multiple of the {ranks} processes.")
        self.samples, self.recipe, self.epoch_size = samples, recipe, len(samples)
        self.places = range(rank, recipe.schedule.batch_size, ranks)

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Images (N, 3, H, W), class numbers (N, H, W) and known labels (N, labels)."""
        schedule = self.recipe.schedule
        size = self.recipe.model.preprocessing.size
        scale = default_rng([schedule.seed, 0, step]).choice(schedule.scales)
        if scale != 1:
            size = (
                max(1, round(size[0] * scale / 32)) * 32,
                max(1, round(size[1] * scale / 32)) * 32,
            )
        if schedule.batch_size == 1 and max(size) <= 32:  # The coarsest map is then one value.
            raise InputError("One frame this small is too little; raise schedule.batch_size.")
        drawn = [self._draw(step * schedule.batch_size + place, size) for place in self.places]
        pixels, classes, known = zip(*drawn, strict=True)
        return as_batch(pixels), np.stack(classes), np.stack(known)

    def _draw(self, count: int, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seed = self.recipe.schedule.seed
        epoch, place = divmod(count, len(self.samples))
        sample = self.samples[_shuffled(len(self.samples), seed, epoch)[place]]
        pixels = sample.pixels / np.float32(255)
        rng = default_rng([seed, 1, count])
        return *self.recipe.augmentation.apply(pixels, sample.classes, size, rng), sample.known


@lru_cache(2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return default_rng([seed, 2, epoch]).permutation(count)
