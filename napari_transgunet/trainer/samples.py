"""Training slices, and the batches that are drawn from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from napari_transgunet.errors import InputError
from napari_transgunet.models.preprocessing import Frame, Preprocessing, Slicer, as_batch
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.augmentation.anatomy import graft
from napari_transgunet.trainer.examples import Example, on_structure
from napari_transgunet.trainer.recipe import Recipe

_FOCUSED_SHARE = 0.7


@dataclass(frozen=True)
class Sample:
    pixels: np.ndarray
    """A frame, in 8 bits to save memory."""
    classes: np.ndarray
    known: np.ndarray
    """(labels,)"""
    corrected: np.ndarray | None = None
    """Where a person changed the mask, if anywhere."""

    @property
    def is_marked(self) -> bool:
        """Whether it shows any structure."""
        return _is_marked(self.classes)

    @property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels from 0 to 1, and the classes."""
        return self.pixels / np.float32(255), self.classes

    def piece(self, size: tuple[int, int], rng: Generator) -> Sample:
        """Most pieces hold a corrected pixel, or else one of a structure."""
        marked = on_structure(self.classes)
        focus = self.corrected if self.corrected is not None and rng.random() < 0.5 else marked
        centre = rng.uniform(0, self.classes.shape)
        if rng.random() < _FOCUSED_SHARE and (spots := np.flatnonzero(focus)).size:
            centre = divmod(rng.choice(spots), marked.shape[1]) + rng.uniform(-0.3, 0.3, 2) * size
        top, left = (
            (centre - np.divide(size, 2)).clip(0, np.subtract(marked.shape, size)).astype(int)
        )
        box = np.s_[top : top + size[0], left : left + size[1]]
        return Sample(self.pixels[box], self.classes[box].copy(), self.known)


def _is_marked(classes: np.ndarray) -> bool:
    return bool(on_structure(classes).any())


def cut_samples(
    examples: Iterable[Example], settings: Preprocessing, most: int | None = None
) -> list[Sample]:
    """One epoch: every slice of which something is known, as the model will see it. Where a scan
    has more than `most`, those that were corrected or hold a structure are likelier to be taken."""

    def small(plane: np.ndarray, frame: Frame) -> np.ndarray:
        cut = np.ascontiguousarray(plane[frame.box], np.uint8)
        return cv2.resize(cut, settings.size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    samples = []
    for example in examples:
        slicer = Slicer(example.scan, settings)
        classes, known = truth_by_slice(example, slicer)
        edits = None if example.corrected is None else slicer.stack(example.corrected)
        is_edited = [edits is not None and bool(edits[n].any()) for n in range(len(slicer))]
        numbers = np.flatnonzero(known.any(1))
        if most and len(numbers) > most:
            odds = np.array([1 + 4 * _is_marked(classes[n]) + 20 * is_edited[n] for n in numbers])
            numbers = default_rng(0).choice(numbers, most, replace=False, p=odds / odds.sum())
        for number in numbers.tolist():
            frame = slicer.frame(number)
            pixels = (frame.pixels * 255).round().astype(np.uint8)
            changed = (
                small(edits[number], frame) if edits is not None and is_edited[number] else None
            )
            sample = Sample(pixels, small(classes[number], frame), known[number], changed)
            samples += [sample] * example.repeat
    if not samples:
        raise InputError("No slice is marked as truth; check the sidecars beside the masks.")
    return samples


def truth_by_slice(example: Example, slicer: Slicer) -> tuple[np.ndarray, np.ndarray]:
    """The classes and what is known of them, for the slicer's slices."""
    if not example.scan.is_volume or slicer.view.axes[0] == example.axis:
        order = [slicer.number(index) for index in range(len(slicer))]
        return slicer.stack(example.classes), example.known[order]
    # The model's slices cross the file's, so what is unknown lies in rows or columns of them.
    labelled = example.known.any(0)
    classes = example.classes.copy()
    for plane, known in zip(example.slices(classes), example.known, strict=True):
        if (known != labelled).any():
            plane[~np.isin(plane, np.flatnonzero(known) + 1)] = IGNORED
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
        size = schedule.patch or self.recipe.model.preprocessing.size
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
        rng = default_rng([seed, 1, count])
        if patch := self.recipe.schedule.patch:
            sample = sample.piece(patch, rng)
        frame, changes = sample.frame, self.recipe.augmentation
        if changes.graft and not sample.classes.any() and rng.random() < changes.graft:
            donor = self.samples[rng.integers(len(self.samples))]
            if donor.is_marked and donor.classes.shape == sample.classes.shape:
                frame = graft(frame, donor.frame, rng)
        return *changes.apply(frame[0], frame[1], size, rng), sample.known


@lru_cache(2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return default_rng([seed, 2, epoch]).permutation(count)
