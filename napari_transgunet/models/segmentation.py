"""One scan's mask from one model, made slice by slice, and the reasons for it."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.errors import InputError
from napari_transgunet.models.blending import Answer, Blender
from napari_transgunet.models.card import Card
from napari_transgunet.models.explanation import Explanation
from napari_transgunet.models.familiarity import Familiar
from napari_transgunet.models.fit import mismatches, unfamiliar
from napari_transgunet.models.logits import doubt, winners
from napari_transgunet.models.maps import LINKS, MAPS
from napari_transgunet.models.preprocessing import Frame, Slicer, as_batch
from napari_transgunet.runtimes.engine import Engine, frames_at_once
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.scan import Scan

_EXPLAINED_SLICES = 8
_THREADS = min(8, os.process_cpu_count() or 1)
_LEAST_STRUCTURE = 0.005
"""A share of the frame, added so that a faint speck in an empty slice is not the worst doubt."""


class Segmentation:
    """Empty until `fill` runs. `Model.segment` returns it filled."""

    def __init__(
        self, scan: Scan, card: Card, engine: Engine, familiar: Sequence[Familiar] = ()
    ) -> None:
        self.scan, self.card = scan, card
        self._engine, self._familiar = engine, familiar
        self._slicer = Slicer(scan, card.preprocessing)
        self.labels = np.zeros(scan.geometry.shape, np.uint8)
        """Label ids on the grid of `scan.array`."""
        self._mismatches = mismatches(self._slicer, card)
        self._strangeness: dict[int, float] = {}
        self._doubts = np.full((len(self._slicer), 2), np.nan)
        self._explain = lru_cache(_EXPLAINED_SLICES)(
            partial(Explanation, self._slicer, engine=engine)
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences on how this scan differs from those the model knows, or that a GPU failed."""
        strange = unfamiliar(list(self._strangeness.values()), self.card)
        return (*self._mismatches, *strange, *self._engine.notices)

    @property
    def is_unfamiliar(self) -> bool:
        return bool(unfamiliar(list(self._strangeness.values()), self.card))

    @property
    def mask(self) -> Mask:
        return Mask(self.labels, self.card.labels)

    @property
    def axis(self) -> int | None:
        """The axis of `scan.array` along which the model takes slices; None for a picture."""
        return self._slicer.view.axes[0] if self.scan.is_volume else None

    def fill(self, first: int | None = None, alone: bool = False) -> Iterator[float]:
        """Segment into `labels`, yielding the share done. Stop iterating to cancel.

        `first` is a slice along `axis`: it is done at once, then the others outwards from it
        unless it is wanted `alone`. Clean-up comes before the last yield, of exactly 1.
        """
        stack = self._slicer.stack(self.labels)
        start = self._slicer.number(first) if first is not None else 0
        numbers = [start] if alone else sorted(range(len(stack)), key=lambda n: abs(n - start))
        size = frames_at_once(self._engine.batch_size, self.card.preprocessing.size)
        stops = sorted({*range(first is not None, len(numbers), size), 0, len(numbers)})
        wanted = self.card.clean_up.blended
        blender = Blender(
            self._slicer, [n for n, x in enumerate(self.card.labels) if x.id in wanted]
        )
        with ThreadPoolExecutor(_THREADS) as pool:
            coming = pool.map(self._slicer.frame, numbers[: stops[1]])
            for begin, end in pairwise(stops):
                frames = list(coming)  # The next are prepared while the network sees these.
                coming = pool.map(self._slicer.frame, numbers[end : end + size])
                changed = blender.add(self._answers(numbers[begin:end], frames, pool))
                list(pool.map(partial(self._draw, blender), changed))
                if end < len(numbers):
                    yield end / len(numbers)
        self.card.clean_up.apply(stack[start : start + 1] if alone else stack)
        yield 1.0

    @property
    def slice_uncertainty(self) -> np.ndarray:
        """For each slice along `axis`, the area that the network expects to have wrong over the
        area of its structures, from 0 to 1. NaN where it has not run."""
        wrong, structure = self._doubts[list(map(self._slicer.number, range(len(self._slicer))))].T
        return wrong / (structure + _LEAST_STRUCTURE)

    @property
    def uncertainty(self) -> float:
        """The same over all slices that are done, to rank cases by."""
        wrong, structure = np.nansum(self._doubts, axis=0)
        return float(wrong / (structure + _LEAST_STRUCTURE))

    @property
    def maps(self) -> tuple[str, ...]:
        """The names that `map` takes."""
        own = (name for name in self.card.network.maps if name in MAPS)
        return (*own, "probability", "uncertainty")

    @property
    def links(self) -> str | None:
        """How this network's patches draw on each other: a key of `maps.LINKS`, if they do."""
        return next((name for name in self.card.network.maps if name in LINKS), None)

    @property
    def has_channels(self) -> bool:
        """Whether an `Explanation` has entropies and channels."""
        return "channels" in self.card.network.maps

    def explain(self, slice: int | None = None) -> Explanation:
        """Run the network on one slice along `axis`. The last few are remembered."""
        return self._explain(self._slicer.number(slice or 0))

    def map(self, name: str, slice: int | None = None, label: int | None = None) -> np.ndarray:
        """A map from 0 to 1 on the scan's grid, or one slice of it along the first axis.

        "probability" is of the `label` with this id, or of any label.
        """
        ids = [known.id for known in self.card.labels]
        if name not in self.maps:
            raise InputError(f"There is no map {name!r}; choose from {', '.join(self.maps)}.")
        if label is not None and label not in ids:
            raise InputError(f"There is no label {label}; choose from {ids}.")
        position = None if label is None else ids.index(label)
        if self.axis is None or (self.axis == 0 and slice is not None):
            return self.explain(slice).map(name, position)
        if slice is not None and not 0 <= slice < len(self.labels):
            raise InputError(f"There is no slice {slice}; the last is {len(self.labels) - 1}.")
        wanted = np.s_[:] if slice is None else np.s_[slice : slice + 1]
        values = np.empty(self.labels[wanted].shape, np.float32)
        for index, plane in enumerate(np.moveaxis(values, self.axis, 0)):
            plane[:] = self.explain(index).map(name, position)[wanted]
        return values if slice is None else values[0]

    def neighbours(self, index: ArrayLike) -> np.ndarray:
        """(K - 1, 2 or 3): array indices of the centres of the patches that the graph convolution
        joined to the one at `index`, nearest first. Empty outside the part that the network saw."""
        point, shape = np.asarray(index), self.labels.shape
        if self.links != "neighbours":
            raise InputError(f"{self.card.name} has no graph; use a TransGUNet model.")
        if point.shape != (len(shape),) or not ((point >= 0) & (point < shape)).all():
            raise InputError(f"The index {point.tolist()} is not inside the grid {shape}.")
        patch = self.explain(None if self.axis is None else int(point[self.axis])).patch(point)
        return (patch.linked.round() if patch else np.empty((0, len(shape)))).astype(int)

    def _answers(
        self, numbers: list[int], frames: list[Frame], pool: ThreadPoolExecutor
    ) -> dict[int, Answer]:
        run = partial(self._engine.run, names=["logits", *["features"] * bool(self._familiar)])
        outputs = self.card.clean_up.averaged(as_batch([frame.pixels for frame in frames]), run)
        if not np.isfinite(outputs["logits"]).all():
            raise InputError(f"The model {self.card.name} gives no numbers; choose another.")
        self._doubts[numbers] = list(pool.map(doubt, outputs["logits"]))
        if self._familiar:
            nearest = np.min([x.strangeness(outputs["features"]) for x in self._familiar], axis=0)
            self._strangeness |= zip(numbers, nearest.tolist(), strict=True)
        margins = map(self.card.clean_up.decided, outputs["logits"])
        return dict(zip(numbers, map(Answer, frames, margins, strict=True), strict=True))

    def _draw(self, blender: Blender, number: int) -> None:
        frame, margins = blender.blended(number)
        ids = [label.id for label in self.card.labels]
        self._slicer.stack(self.labels)[number][frame.box] = winners(margins, ids, frame.extent)
