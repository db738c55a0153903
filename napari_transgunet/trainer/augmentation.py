"""Random changes to a training frame, so that the model holds up on other scanners."""

from functools import partial
from typing import Annotated

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field

from napari_transgunet.trainer import IGNORED

Share = Annotated[float, Field(ge=0, le=1)]


class Augmentation(BaseModel, frozen=True, extra="forbid"):
    """Everything is off by default."""

    mirror: Share = 0
    """The chance of each of the two flips. Leave it off where labels have sides."""
    rotation: float = Field(default=0, ge=0, le=180)
    """Degrees either way."""
    zoom: Share = 0
    """The largest logarithm of the zoom. Half as much again stretches each axis alone."""
    shift: Share = 0
    warp: Share = 0
    """The spread of a smooth deformation. Like `shift`, a share of the frame's side."""
    structure_move: Share = 0
    """The chance that one structure is moved along the body's wall, or taken out. A network then
    has to find it by its looks, as it must where fat or fluid has displaced it."""
    arms: Share = 0
    """The chance that the body is narrowed and ovals of tissue are laid beside it."""
    structure_contrast: Share = 0
    """The chance that each labelled structure gets a brightness and contrast of its own."""
    tissue_contrast: Share = 0
    """The chance of a random curve on the body's grey values, as from another MRI sequence."""
    exposure: Share = 0
    """The strength of changes to gamma, gain, colour balance and evenness of lighting."""
    degrade: Share = 0
    """The chance of blur, and of noise."""

    def apply(
        self, pixels: np.ndarray, classes: np.ndarray, size: tuple[int, int], rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A changed copy, at `size`, of float32 pixels from 0 to 1 and of their class numbers."""
        if self.structure_move and rng.random() < self.structure_move:
            pixels, classes = _move_structure(pixels, classes, rng)
        if rng.random() < self.tissue_contrast:
            pixels = _recurve_body(pixels, rng)
        if rng.random() < self.structure_contrast:
            pixels = _shift_structures(pixels, classes, rng)
        if self.arms and rng.random() < self.arms:
            pixels, classes = _add_arms(pixels, classes, rng)
        where = self._source_positions(classes.shape, size, rng)
        pixels = np.atleast_3d(cv2.remap(pixels, *where, cv2.INTER_LINEAR))
        classes = cv2.remap(classes, *where, cv2.INTER_NEAREST)
        if self.exposure:
            pixels = _expose(pixels, self.exposure, rng)
        if rng.random() < self.degrade:
            pixels = np.atleast_3d(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.3)))
        if rng.random() < self.degrade:
            pixels = pixels + rng.uniform(0, 0.05) * rng.standard_normal(pixels.shape, np.float32)
        return pixels.clip(0, 1), classes

    def _source_positions(
        self, source: tuple[int, ...], size: tuple[int, int], rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each new pixel, the column and row that it is taken from."""
        sides = np.array(source)
        angle = np.radians(rng.uniform(-1, 1) * self.rotation)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        zoom = np.exp(self.zoom * (rng.uniform(-1, 1) + rng.uniform(-0.5, 0.5, 2)))
        flips = np.where(rng.random(2) < self.mirror, -1, 1)
        matrix = turn * (zoom * flips * sides / size)
        centre = (sides - 1) / 2 + rng.uniform(-1, 1, 2) * self.shift * sides
        down, across = (np.arange(side) - (side - 1) / 2 for side in size)
        rows, columns = (
            (a * down[:, None] + b * across + middle).astype(np.float32)
            + self.warp * side * _smooth_field(size, 5, rng)
            for (a, b), middle, side in zip(matrix, centre, source, strict=True)
        )
        return columns, rows


def _smooth_field(size: tuple[int, ...], knots: int, rng: Generator) -> np.ndarray:
    noise = rng.standard_normal((knots, knots), np.float32)
    return cv2.resize(noise, (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def _expose(pixels: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    lighting = 0.4 * rng.random() * _smooth_field(pixels.shape, 3, rng)[..., None]
    gain = np.float32(rng.uniform(-0.4, 0.4) + rng.uniform(-0.2, 0.2, pixels.shape[2]))
    gamma = float(np.exp(strength * rng.uniform(-1, 1)))
    return pixels.clip(0, 1) ** gamma * np.exp(strength * (lighting + gain))


def _recurve_body(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Inside the body's outline black may turn white, as fat does between sequences."""
    grey = pixels.mean(-1)
    tissue = cv2.morphologyEx((grey > 0.08).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    if not tissue.any():
        return pixels
    body = np.zeros_like(tissue)
    outline = cv2.convexHull(cv2.findNonZero(tissue))
    cv2.fillConvexPoly(body, outline, 1)
    cv2.polylines(body, [outline], True, 1, int(rng.integers(1, 16)))
    knots = np.linspace(0, 1, rng.integers(3, 7)) ** 1.5
    heights = rng.random(len(knots))
    heights = (heights - heights.min()) / np.ptp(heights)
    smooth = np.atleast_3d(cv2.GaussianBlur(pixels, (0, 0), 0.7))
    curved = np.interp(smooth, knots, heights).astype(np.float32)
    return pixels + _soft(body) * rng.uniform(0.5, 1) * (curved - pixels)


def _move_structure(
    pixels: np.ndarray, classes: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    numbers = _structures(classes)
    if not numbers.size:
        return pixels, classes
    number = rng.choice(numbers)
    inside = (classes == number).astype(np.uint8)
    rim = np.ones((5, 5), np.uint8)
    hole = cv2.dilate(inside, rim).astype(bool) & np.isin(classes, (0, number))
    fat = np.percentile(pixels[cv2.dilate(inside, rim, iterations=3) > 0], 10).astype(np.float32)
    # The other side of the body lends the hole its texture, except where that has a structure.
    lent = (cv2.dilate(classes, rim)[:, ::-1, None] == 0) & (rng.random() < 0.6)
    cleared = pixels + _soft(hole) * (np.where(lent, pixels[:, ::-1], fat) - pixels)
    classes = np.where(inside, 0, classes)
    if rng.random() < 0.25:
        return cleared, classes

    sides = np.array(classes.shape[::-1])
    centre = np.argwhere(inside).mean(0)[::-1]
    angle = rng.uniform(-0.6, 0.6) * (1 - np.sqrt(inside.mean()) * 2).clip(0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    target = sides * (0.5 + rng.uniform(0.8, 0.98) * turn @ (centre / sides - 0.5))
    linear = turn * np.exp(rng.uniform(-0.35, 0.25, 2))
    move = partial(
        cv2.warpAffine, M=np.column_stack([linear, target - linear @ centre]), dsize=sides.tolist()
    )
    moved = move(inside.astype(np.float32)) > 0.5
    cover = _soft(cv2.dilate(moved.astype(np.uint8), rim[:3, :3]))
    pasted = cleared + cover * (np.atleast_3d(move(pixels)) - cleared)
    return pasted, np.where(moved, number, classes).astype(np.uint8)


def _add_arms(
    pixels: np.ndarray, classes: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    height, width = classes.shape
    room = int(width * rng.uniform(0.04, 0.16))
    narrow, sides = (width - 2 * room, height), ((0, 0), (room, room))
    body = np.pad(np.atleast_3d(cv2.resize(pixels, narrow)), (*sides, (0, 0)))
    classes = np.pad(cv2.resize(classes, narrow, interpolation=cv2.INTER_NEAREST_EXACT), sides)
    rows, columns = np.ogrid[:height, :width]
    for column in (room * rng.uniform(0, 0.8), width - room * rng.uniform(0, 0.8)):
        row, across = height * rng.uniform(0.4, 0.75), width * rng.uniform(0.05, 0.09)
        oval = np.hypot((rows - row) / rng.uniform(1, 2.2), columns - column) < across
        source = (height * rng.uniform(0.4, 0.75), width * rng.uniform(0.2, 0.8))
        tissue = np.roll(pixels, (int(row - source[0]), int(column - source[1])), (0, 1))
        muscle = np.maximum(tissue, np.float32(pixels.mean() * rng.uniform(0.5, 2)))
        body = body + _soft(oval & (classes == 0)) * (muscle - body)
    return body, classes


def _structures(classes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(classes.ravel())[1:IGNORED]) + 1


def _shift_structures(pixels: np.ndarray, classes: np.ndarray, rng: Generator) -> np.ndarray:
    for number in _structures(classes):
        inside = classes == number
        mean = float(pixels[inside].mean())
        new_mean = mean + rng.uniform(0, 0.8) * (rng.uniform(0.1, 0.9) - mean)
        changed = new_mean + (pixels - mean) * rng.uniform(0.2, 1.3)
        pixels = pixels + _soft(inside) * (changed - pixels)
    return pixels


def _soft(region: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(region.astype(np.float32), (0, 0), 1)[..., None]
