"""Which changes a recipe asks for, and their order."""

from typing import Annotated

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field

from napari_transgunet.trainer.augmentation import anatomy, appearance

Share = Annotated[float, Field(ge=0, le=1)]


class Augmentation(BaseModel, frozen=True, extra="forbid"):
    """Everything is off by default."""

    mirror: Share = 0
    """The chance of each of the two flips. Leave it off where labels have sides."""
    upright: bool = False
    """Never flip top to bottom, as where the probe is always above."""
    rotation: float = Field(default=0, ge=0, le=180)
    """Degrees either way."""
    zoom: Share = 0
    """The largest logarithm of the zoom. Half as much again stretches each axis alone."""
    shift: Share = 0
    warp: Share = 0
    """The spread of a smooth deformation. Like `shift`, a share of the frame's side."""
    reflect: Share = 0
    """The chance that what lies beyond the frame is its mirror image, not black."""
    structure_move: Share = 0
    """The chance that one structure is moved along the body's wall, or taken out. A network then
    has to find it by its looks, as it must where fat or fluid has displaced it."""
    graft: Share = 0
    """The chance that an empty frame is given another's structures, so that nothing but a lesion
    itself tells a picture with one from a normal one."""
    fade: Share = 0
    """The chance that structures lose contrast."""
    arms: Share = 0
    """The chance that the body is narrowed and ovals of tissue are laid beside it."""
    structure_contrast: Share = 0
    """The chance that each labelled structure gets a brightness and contrast of its own."""
    tissue_contrast: Share = 0
    """The chance of a random curve on the body's grey values, as from another MRI sequence."""
    bright_fat: Share = 0
    """The chance, in place of those two, of bright fat around dull organs."""
    exposure: Share = 0
    """The strength of changes to gamma, gain, colour balance and evenness of lighting."""
    tint: Share = 0
    """The strength of changes to hue, saturation and contrast."""
    degrade: Share = 0
    """The chance of blur, and of noise."""
    lettering: Share = 0
    """The chance of burnt-in text and calipers."""
    surround: Share = 0
    """The chance of a dark border, straight or round."""

    def apply(
        self, pixels: np.ndarray, classes: np.ndarray, size: tuple[int, int], rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A changed copy, at `size`, of float32 pixels from 0 to 1 and of their class numbers."""
        if self.structure_move and rng.random() < self.structure_move:
            pixels, classes = anatomy.move_structure(pixels, classes, rng)
        if self.fade and rng.random() < self.fade:
            pixels = anatomy.fade_structures(pixels, classes, rng)
        if self.bright_fat and rng.random() < self.bright_fat:
            pixels = anatomy.brighten_fat(pixels, classes, rng)
        else:
            if rng.random() < self.tissue_contrast:
                pixels = anatomy.recurve_body(pixels, rng)
            if rng.random() < self.structure_contrast:
                pixels = anatomy.shift_structures(pixels, classes, rng)
        if self.arms and rng.random() < self.arms:
            pixels, classes = anatomy.add_arms(pixels, classes, rng)
        where = self._source_positions(classes.shape, size, rng)
        reflected = self.reflect and rng.random() < self.reflect
        beyond = cv2.BORDER_REFLECT if reflected else cv2.BORDER_CONSTANT
        pixels = np.atleast_3d(cv2.remap(pixels, *where, cv2.INTER_LINEAR, borderMode=beyond))
        classes = cv2.remap(classes, *where, cv2.INTER_NEAREST, borderMode=beyond)
        if self.tint:
            pixels = appearance.tint(pixels, self.tint, rng)
        if self.exposure:
            pixels = appearance.expose(pixels, self.exposure, rng)
        if rng.random() < self.degrade:
            pixels = np.atleast_3d(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.3)))
        if rng.random() < self.degrade:
            pixels = pixels + rng.uniform(0, 0.05) * rng.standard_normal(pixels.shape, np.float32)
        if self.surround and rng.random() < self.surround:
            pixels = appearance.surround(pixels, classes, rng)
        if self.lettering and rng.random() < self.lettering:
            pixels = appearance.letter(pixels, rng)
        return pixels.clip(0, 1), classes

    def _source_positions(
        self, source: tuple[int, ...], size: tuple[int, int], rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each new pixel, the column and row that it is taken from."""
        sides = np.array(source)
        angle = np.radians(rng.uniform(-1, 1) * self.rotation)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        zoom = np.exp(self.zoom * (rng.uniform(-1, 1) + rng.uniform(-0.5, 0.5, 2)))
        flips = np.where(rng.random(2) < (0 if self.upright else self.mirror, self.mirror), -1, 1)
        matrix = turn * (zoom * flips * sides / size)
        centre = (sides - 1) / 2 + rng.uniform(-1, 1, 2) * self.shift * sides
        down, across = (np.arange(side) - (side - 1) / 2 for side in size)
        rows, columns = (
            (a * down[:, None] + b * across + middle).astype(np.float32)
            + self.warp * side * appearance.smooth_field(size, 5, rng)
            for (a, b), middle, side in zip(matrix, centre, source, strict=True)
        )
        return columns, rows
