"""What is done to the network's answer: to each slice's logits, then to the whole mask."""

from collections.abc import Callable
from typing import Literal

import cc3d
import cv2
import numpy as np
from pydantic import BaseModel, Field

from napari_transgunet.models.logits import margins

_FLIPS = {"horizontal": (-1,), "vertical": (-2,), "both": (-2, -1)}
_CUT_OFF_SHARE = 0.1
_TAIL_SHARE = 0.2
"""Of a structure's largest cross-section. Nothing wider is ever cut off as a tail."""
_SWELLING = 1.5
_LEAST_SWELLING = 0.04


class CleanUp(BaseModel, frozen=True, extra="forbid"):
    flips: tuple[Literal["horizontal", "vertical", "both"], ...] = Field(default=(), max_length=3)
    """The logits of these mirror images are averaged in."""

    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability, against the background, from which a label is drawn."""

    blended: tuple[int, ...] = ()
    """The ids of structures that span many slices, so that a slice's neighbours have a say."""

    single_piece: tuple[int, ...] = ()
    """The ids of structures that a patient has only one of."""

    tapering: tuple[int, ...] = ()
    """The ids of structures that narrow steadily towards their first and last slices."""

    def averaged(
        self, frames: np.ndarray, run: Callable[[np.ndarray], dict[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """What `run` gives for (N, 3, H, W) frames, with the logits averaged over the flips."""
        if not self.flips:
            return run(frames)
        axes = [(), *(_FLIPS[flip] for flip in self.flips)]
        outputs = run(np.concatenate([np.flip(frames, axis) for axis in axes]))
        views = zip(np.split(outputs["logits"], len(axes)), axes, strict=True)
        logits = np.mean([np.flip(view, axis) for view, axis in views], axis=0)
        return {name: batch[: len(frames)] for name, batch in outputs.items()} | {"logits": logits}

    def decided(self, logits: np.ndarray) -> np.ndarray:
        """(labels, h, w): each label's margin, which is positive where it is to be drawn."""
        return margins(logits) - float(np.log(self.threshold / (1 - self.threshold)))

    def apply(self, stack: np.ndarray) -> None:
        """Clean (slices, rows, columns) in place."""
        self._keep_one_piece(stack)
        for id in self.tapering:
            areas = np.array([np.count_nonzero(plane == id) for plane in stack])
            for way in (np.s_[:], np.s_[::-1]):
                for plane in stack[way][_tip(areas[way]) + 1 :]:
                    plane[plane == id] = 0

    def _keep_one_piece(self, stack: np.ndarray) -> None:
        """Each single-piece structure keeps its largest piece. A sizeable piece that leaves the
        stack at the same end stays too, since they may join beyond it, as the liver's lobes do."""
        if not self.single_piece or not len(filled := np.flatnonzero(stack.any((1, 2)))):
            return
        first, last = filled[0], filled[-1]
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(stack.max(0)))
        slab = stack[first : last + 1, top : top + height, left : left + width]
        pieces = cc3d.connected_components(np.ascontiguousarray(slab), connectivity=6)
        found = cc3d.statistics(pieces)
        sizes, boxes = found["voxel_counts"][1:], found["bounding_boxes"][1:]
        ids = np.array([slab[b][0][pieces[b][0] == n][0] for n, b in enumerate(boxes, 1)])
        ends = np.array([(first + b[0].start == 0, first + b[0].stop == len(stack)) for b in boxes])
        for id in set(self.single_piece) & set(ids.tolist()):
            own = np.flatnonzero(ids == id)
            largest = own[sizes[own].argmax()]
            for n in own[own != largest]:
                sizeable = sizes[n] >= _CUT_OFF_SHARE * sizes[largest]
                if not (sizeable and (ends[n] & ends[largest]).any()):
                    slab[boxes[n]][pieces[boxes[n]] == n + 1] = 0


def _tip(areas: np.ndarray) -> int:
    """The last slice that belongs to a structure. Where its narrow end swells again, it has run on
    into a neighbour, as the liver's tip does into a filled colon."""
    padded = np.pad(areas, 1, mode="edge")
    steady = np.median([padded[:-2], areas, padded[2:]], axis=0) / max(areas.max(), 1)
    wide = np.flatnonzero(steady > _TAIL_SHARE)
    if wide.size:
        tail = steady[wide[-1] :]
        neck = np.minimum.accumulate(tail)
        swollen = np.flatnonzero((tail > _SWELLING * neck) & (tail > neck + _LEAST_SWELLING))
        if swollen.size:
            return int(wide[-1] + tail[: swollen[0]].argmin())
    return len(areas) - 1
