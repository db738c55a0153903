"""A simulated user: wrong masks, and the hints that a person would give to mend them."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from napari_transgunet.editing.crops import pieces_at
from napari_transgunet.editing.glimpse import SIDE, Hint, as_input
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.augmentation import appearance
from training.refiner import shapes
from training.refiner.scenes import SIZE, Library, Scene

_CARRIED_SHARE = 0.22
_EMPTY_SHARE = 0.5
_UNWANTED_SHARE = 0.09
_BOX_SHARE = 0.2
_SCRIBBLE_SHARE = 0.12


class Episodes:
    """For each step, the first hints on fresh crops."""

    def __init__(
        self, libraries: Sequence[Library], shares: Sequence[float], count: int, seed: int
    ) -> None:
        """The last of `shares` is that of made-up structures."""
        self.libraries, self.count, self.seed = libraries, count, seed
        self.shares = np.divide(shares, sum(shares))
        self.epoch_size = sum(len(library.structures) for library in libraries)

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = default_rng([self.seed, step])
        inputs, classes = zip(*(self._draw(rng) for _ in range(self.count)), strict=True)
        return np.stack(inputs), np.stack(classes)

    def _texture(self, rng: Generator) -> np.ndarray:
        return self.libraries[rng.integers(len(self.libraries))].texture(rng)

    def _draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        source = rng.choice(len(self.shares), p=self.shares)
        if source == len(self.libraries):
            carried = rng.random() < _CARRIED_SHARE
            first, scene = shapes.pair(partial(self._texture, rng), rng, carried)
        else:
            is_stack = len(self.libraries[source].stacks[0][0]) > 1
            carried = rng.random() < _CARRIED_SHARE * (3 if is_stack else 0.3)
            first, scene = self.libraries[source].pair(rng, carried)
        if first.truth.sum() < 20:
            return self._draw(rng)
        look = int(rng.integers(2**32))
        pixels, truth = _shown(scene.pixels, look, rng), scene.truth
        if carried:
            mask = spoiled(first, rng, 0.3) if rng.random() < 0.4 else first.truth
            reference = _shown(first.pixels, look, rng) if rng.random() < 0.8 else None
            return as_input(pixels, mask, (), reference), _touched(truth, mask, ())
        if rng.random() < _UNWANTED_SHARE:  # A model has drawn a real thing, but a wrong one.
            mask = spoiled(scene, rng, 0.3) if rng.random() < 0.6 else truth
            hint = next_hint(mask, np.zeros_like(truth), rng, least_depth=0.7)
            meant = pieces_at(mask, _at([hint]))
            return as_input(pixels, mask, [hint]), np.uint8(IGNORED) * (mask & ~meant)
        mask = np.zeros(SIZE, bool) if rng.random() < _EMPTY_SHARE else spoiled(scene, rng, 1)
        if rng.random() < _BOX_SHARE * (0.2 if mask.any() else 1):
            left, top, width, height = cv2.boundingRect(truth.view(np.uint8))
            slack = rng.normal(0.03, 0.04, (2, 2)) * (height, width) * [[-1], [1]]
            hint = Hint(slack + np.add([[0, 0], [height, width]], (top, left)), is_box=True)
            return as_input(pixels, mask, [hint]), truth.astype(np.uint8)
        hints = [next_hint(mask, truth, rng)]
        return as_input(pixels, mask, hints), _touched(truth, mask, hints)


def next_hint(
    mask: np.ndarray, truth: np.ndarray, rng: Generator, least_depth: float = 0.4
) -> Hint:
    """Somewhere well inside the thickest error."""
    missed, extra = _depth(truth & ~mask), _depth(mask & ~truth)
    positive = bool(missed.max() >= extra.max())
    depth = missed if positive else extra
    inner = np.flatnonzero(depth >= depth.max() * min(1, rng.uniform(least_depth, 1.3)))
    points = [np.array(divmod(rng.choice(inner), SIDE), float)]
    if rng.random() < _SCRIBBLE_SHARE:
        heading = rng.uniform(0, 2 * np.pi)
        for _ in range(rng.integers(2, 14)):
            heading += rng.normal(0, 0.4)
            point = (points[-1] + 4 * np.array([np.cos(heading), np.sin(heading)])).clip(
                0, SIDE - 1
            )
            if depth[tuple(point.astype(int))] > 1:
                points.append(point)
    return Hint(np.array(points), positive)


def spoiled(scene: Scene, rng: Generator, strength: float) -> np.ndarray:
    """The truth with the faults of a model's mask."""
    truth = scene.truth
    radius = float(np.sqrt(truth.sum() / np.pi))
    grey = cv2.GaussianBlur(scene.pixels[..., 0], (0, 0), 2.5)
    # Like a model's, the wrong outline follows the picture: towards what is like the middle.
    likeness = -np.abs(grey - np.median(grey[truth])) / (grey.std() + 1e-3)
    wander = appearance.smooth_field(SIZE, int(rng.integers(3, 9)), rng)
    errors = rng.normal(0, 0.2) + 0.25 * rng.random() * wander
    errors = errors + 0.5 * rng.random() * (likeness - likeness[truth].mean()).clip(-1.5)
    field = _depth(truth, edge=1) - _depth(~truth, edge=1)
    field = cv2.blur(field, (int(2 * rng.integers(0, 2 + radius / 4)) + 1,) * 2)  # hides its detail
    mask = field + strength * rng.uniform(0.15, 1.3) * radius * errors > 0
    for _ in range(rng.poisson(0.7 * strength)):
        centre = np.argwhere(truth).mean(0) - SIDE / 2 + rng.normal(0, 1.1 * radius, 2)
        patch = (
            shapes.blob(rng, centre, max(3, radius * rng.uniform(0.3, 1.1))) + 0.3 * likeness > 0
        )
        mask = mask | patch if rng.random() < 0.55 else mask & ~patch
    return mask


def _depth(region: np.ndarray, edge: int = 0) -> np.ndarray:
    padded = np.pad(region.view(np.uint8), 1, constant_values=edge)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1].clip(0, SIDE)


def _touched(truth: np.ndarray, mask: np.ndarray, hints: Sequence[Hint]) -> np.ndarray:
    """Nothing says whether a piece that no hint or mask touches is meant, so it is ignored."""
    meant = pieces_at(truth, mask | _at(hints))
    return np.where(meant, 1, IGNORED * truth).astype(np.uint8)


def _at(hints: Sequence[Hint]) -> np.ndarray:
    touched = np.zeros(SIZE, bool)
    for hint in hints:
        touched[tuple(hint.points.astype(int).T)] = True
    return touched


def _shown(pixels: np.ndarray, look: int, noise: Generator) -> np.ndarray:
    """As another scanner would show it. Two slices with the same `look` differ only in noise."""
    rng = default_rng(look)
    pixels = appearance.expose(appearance.tint(pixels, 0.4, rng), 0.4, rng)
    if pixels.shape[2] == 3 and rng.random() < 0.15:
        pixels = pixels[..., rng.integers(3), None]
    if pixels.shape[2] == 1 and rng.random() < 0.25:
        pixels = pixels.max() - pixels
    if rng.random() < 0.2:  # as beside air and bone
        levels = np.quantile(pixels[::4, ::4], [0, *np.sort(rng.uniform(0.02, 0.98, 2)), 1])
        heights = np.cumsum(rng.random(4) ** 2 + 0.03)
        pixels = np.interp(pixels, levels, heights / heights[-1]).astype(np.float32)
    side = int(rng.uniform(28, 90)) if rng.random() < 0.4 else SIDE
    small = cv2.resize(np.ascontiguousarray(pixels), (side, side))
    spread = 0.35 * rng.random() ** 2 * float(small.std())
    return cv2.resize(small + spread * noise.standard_normal(small.shape, np.float32), SIZE)
