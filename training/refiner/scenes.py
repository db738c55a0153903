"""Crops around one structure of the real data, each with a slice that could lie beside it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from napari_transgunet.editing.glimpse import SIDE
from napari_transgunet.trainer.augmentation.appearance import smooth_field
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.recipe import Source

SIZE = (SIDE, SIDE)
_GRID = np.indices(SIZE, np.float32)


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    """(SIDE, SIDE, 1 or 3), float32 from 0 to 1."""
    truth: np.ndarray
    """Boolean."""


class Library:
    """The structures of one data set."""

    def __init__(self, folder: Path) -> None:
        self.stacks, self.structures = [], []
        for example in read_examples([Source()], folder, range(1, 5)):
            pixels, classes = example.scan.array, example.classes
            if not example.scan.is_volume:
                pixels, classes = pixels[None], classes[None]
            if pixels.dtype != np.uint8:  # CT, kept in all its range
                pixels = np.interp(pixels, (-1000, 1000), (0, 255)).astype(np.float32)
            self.structures += [
                (len(self.stacks), number, id)
                for number, plane in enumerate(classes)
                for id in np.flatnonzero(np.bincount(plane.ravel())[1:]) + 1
            ]
            self.stacks.append((pixels, classes))

    def pair(self, rng: Generator, beside: bool) -> tuple[Scene, Scene]:
        """A scene with a structure and, if asked, one `beside` it, where it may have ended."""
        case, number, id = self.structures[rng.integers(len(self.structures))]
        pixels, classes = self.stacks[case]
        matrix = _around(classes[number] == id, rng, fitted=beside)
        beyond = cv2.BORDER_REFLECT if rng.random() < 0.8 else cv2.BORDER_CONSTANT

        def cut(number: int) -> Scene:
            planes = (pixels[number], (classes[number] == id) * np.uint8(255))
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            image, truth = (cv2.warpAffine(x, matrix, SIZE, None, flags, beyond) for x in planes)
            return Scene(np.atleast_3d(image) / np.float32(255), truth > 127)

        scene = cut(number)
        if not beside:
            return scene, scene
        if len(pixels) == 1:
            return scene, deformed(scene, rng)
        step = rng.choice([-2, -1, 1, 2], p=[0.1, 0.4, 0.4, 0.1])
        return scene, cut(int(np.clip(number + step, 0, len(pixels) - 1)))

    def texture(self, rng: Generator) -> np.ndarray:
        """Any part of any slice that has a structure, in grey."""
        case, number, _ = self.structures[rng.integers(len(self.structures))]
        plane = self.stacks[case][0][number]
        side = int(min(plane.shape[:2]) * rng.uniform(0.2, 0.8))
        top, left = (int((length - side) * rng.beta(2, 2)) for length in plane.shape[:2])
        part = np.atleast_3d(plane)[top : top + side, left : left + side]
        part = cv2.resize(part[..., rng.integers(part.shape[2])].astype(np.float32), SIZE)
        return (part - part.mean()) / (part.std() + 2)


def deformed(scene: Scene, rng: Generator) -> Scene:
    strength = rng.uniform(0.5, 5)
    zoom = float(np.exp(0.04 * strength * rng.standard_normal()))
    rows, columns = (
        (axis - SIDE / 2) * zoom + SIDE / 2 + strength * smooth_field(SIZE, 4, rng)
        for axis in _GRID
    )
    image, truth = (
        cv2.remap(x, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for x in (scene.pixels, scene.truth.astype(np.float32))
    )
    return Scene(np.atleast_3d(image), truth > 0.5)


def _around(structure: np.ndarray, rng: Generator, fitted: bool) -> np.ndarray:
    """The matrix from a crop's pixels to the slice's. Most crops fit the structure, as they do once
    its size is known; some are far too wide or too narrow."""
    left, top, *sides = cv2.boundingRect(structure.view(np.uint8))
    kind = 0.5 if fitted else rng.random()
    margin = (2, 9) if kind < 0.18 else (0.6, 1.2) if kind > 0.9 else (1.25, 2.1)
    reach = np.maximum(sides, 0.65 * max(sides)) * np.exp(rng.uniform(*np.log(margin)))
    reach = (reach * np.exp(rng.uniform(-0.12, 0.12, 2))).clip(28, 1.1 * max(structure.shape))
    centre = np.add((left, top), np.divide(sides, 2))
    centre += rng.uniform(-0.5, 0.5, 2) * np.abs(reach - sides) * rng.random()
    angle = rng.normal(0, 0.15) + np.pi / 2 * rng.integers(4) * (rng.random() < 0.3)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = reach[:, None] / SIDE * turn * (rng.choice([-1, 1]), 1)
    return np.column_stack([linear, centre - linear.sum(1) * SIDE / 2])
