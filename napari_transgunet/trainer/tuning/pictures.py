"""Held-out cases before and after, with the accepted outline in green and the model's in red."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from napari_transgunet.files import atomic_write
from napari_transgunet.models.preprocessing import Preprocessing, Slicer
from napari_transgunet.scans.blanking import blanked, hidden_voxels
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.samples import truth_by_slice

_WIDTH = 320
_TRUTH, _MODEL = (40, 230, 120), (255, 70, 50)


def pair(
    example: Example, old: np.ndarray | None, new: np.ndarray, view: Preprocessing
) -> np.ndarray:
    """Side by side, the slice on which the two models are furthest from the truth."""
    slicer = Slicer(blanked(example.scan, hidden_voxels(example.scan)), view)
    truth, known = truth_by_slice(example, slicer)
    drawn = [slicer.stack(x) for x in (np.zeros_like(new) if old is None else old, new)]
    wrong = sum(((x != truth) & (truth != IGNORED)).sum((1, 2)) for x in drawn)
    number = int(np.argmax(np.where(known.any(1), wrong, -1)))
    frame = slicer.frame(number)
    size = (_WIDTH, int(np.clip(_WIDTH * view.size[0] / view.size[1], 64, 2 * _WIDTH)))
    pixels = frame.pixels if view.colour else frame.pixels[..., [frame.pixels.shape[2] // 2]]
    shown = cv2.resize(np.broadcast_to(pixels, (*view.size, 3)) * 255, size).astype(np.uint8)
    panels = []
    for title, classes in zip(("Before", "After"), drawn, strict=True):
        panel = shown.copy()
        for plane, colour in ((truth, _TRUTH), (classes, _MODEL)):
            part = np.ascontiguousarray(plane[number][frame.box])
            part = cv2.resize(part, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for position in np.flatnonzero(known[number]):
                region = (part == position + 1).astype(np.uint8)
                outlines = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
                cv2.drawContours(panel, outlines, -1, colour, 2, cv2.LINE_AA)
        cv2.rectangle(panel, (0, 0), (96, 30), (0, 0, 0), -1)
        cv2.putText(
            panel, title, (6, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 1, cv2.LINE_AA
        )
        panels.append(np.pad(panel, ((2, 2), (2, 2), (0, 0))))
    return np.hstack(panels)


def save(pairs: Sequence[tuple[float, np.ndarray]], path: Path) -> None:
    """Of (gain, picture): the case that gained least, the middle one, and the one that gained
    most."""
    ranked = [picture for _, picture in sorted(pairs, key=lambda entry: entry[0])]
    chosen = sorted({0, len(ranked) // 2, len(ranked) - 1})
    with atomic_write(path) as draft:
        Image.fromarray(np.vstack([ranked[number] for number in chosen])).save(draft, "PNG")
