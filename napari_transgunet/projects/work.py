"""An open case under review: what models and tools propose, and what a person accepts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.projects.acceptance import WHOLE
from napari_transgunet.projects.canvas import BY_HAND, BY_TOOL, IN_BULK, Canvas
from napari_transgunet.projects.changes import Box, as_ids, differences
from napari_transgunet.projects.history import Patch, Step
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.records import ModelUse, Stamp, now

if TYPE_CHECKING:
    from napari_transgunet.models.segmentation import Segmentation

__all__ = ["BY_HAND", "BY_TOOL", "IN_BULK", "Work"]

Slices = int | Iterable[int] | None


class Work(Canvas):
    """Get one from a `Project`."""

    result: Segmentation | None = None
    """From `jobs.prepare`, to explain the mask with."""

    def propose(self, ids: np.ndarray, box: Box | None = None) -> int:
        """A tool's change, which a person has seen and which counts as unreviewed. It spares what
        is locked, accepted or edited with aim, and returns how many voxels that is."""
        with self._changing():
            self.painted(box)
            changes = differences(self._kept, as_ids(ids), box)
            patches, spared = self._proposed(changes, is_seen=True)
            self._do(patches)
            return spared

    def allowed(self, ids: np.ndarray, box: Box) -> np.ndarray:
        """What the box would hold after `propose`."""
        with self._lock:
            patches, _ = self._proposed(differences(self._kept, as_ids(ids), box), is_seen=True)
            result = self._kept[box].copy()
        starts = [part.start or 0 for part in box]
        for _, indices, values in (patch for patch in patches if patch.volume == "mask"):
            points = np.unravel_index(indices, self.mask.shape)
            result[tuple(x - start for x, start in zip(points, starts, strict=True))] = values
        return result

    def take(
        self,
        result: Segmentation,
        slice: int | None = None,
        overwrite: bool = False,
        axis: int | None = None,
    ) -> int:
        """Put a model's result in, or only one slice of it along `axis`, by default its own.

        Locked labels and those that the model lacks stay; so does what a person edited or
        accepted, unless `overwrite`. Returns how many voxels were spared.
        """
        if result.scan is not self.scan and not self.project.is_scan_of(self.id, result.scan):
            raise InputError("This result belongs to another scan; segment the open one.")
        with self._changing():
            table = lookup(self.project.ids_for(result.card))
            box = self._box(slice, (result.axis or 0) if axis is None else axis)
            self.painted()
            ids, own = result.labels[box], np.isin(np.arange(len(table)), table)
            if (table[table > 0] != np.flatnonzero(table)).any():
                ids = table[ids]

            def changes(array: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
                for indices, values in differences(array, ids, box):
                    mine = own[array.reshape(-1)[indices]]
                    yield indices[mine], values[mine]

            patches, spared = self._proposed(changes(self._kept), overwrite)
            patches += [Patch("original", *change) for change in changes(self.original)]
            used = ModelUse(name=result.card.name, version=result.card.weights_sha256)
            drawn = self.state.drawn
            if used not in drawn.models[-1:]:
                drawn = drawn.but(models=(*drawn.models, used))
            if slice is None or not self.scan.is_volume:
                drawn = drawn.but(uncertainty=float(np.nan_to_num(result.uncertainty)))
            self._do(patches, Step([], drawn if drawn != self.state.drawn else None))
            return spared

    def revert(self, slice: int | None = None, axis: int = 0) -> None:
        """Go back to the models' original, on one slice or everywhere."""
        with self._changing():
            box = self._box(slice, axis)
            self.painted(box)
            changes = differences(self._kept, self.original[box], box)
            self._do(self._proposed(changes, overwrite=True)[0])

    def accept(
        self, slices: Slices = None, axis: int = 0, ids: Sequence[int] | None = None
    ) -> None:
        """Make these labels truth on these slices; by default, every label on all of them."""
        with self._changing():
            acceptance = self.state.acceptance
            chosen = None if ids is None else [self.project.label(id).id for id in ids]
            rows = acceptance.rows(slices, axis)
            if rows:
                self.painted(self._box(min(rows), acceptance.axis, max(rows)))
            every = [label.id for label in self.project.labels]
            stamp = Stamp(by=self.project.reviewer, at=now())
            acceptance.accept(rows, every if chosen is None else chosen, every, stamp)
            self.project.changed(self)

    def take_back(
        self, slices: Slices = None, axis: int = 0, ids: Sequence[int] | None = None
    ) -> None:
        """No longer truth, and open to models again except where it was edited."""
        with self._changing():
            chosen = None if ids is None else [self.project.label(id).id for id in ids]
            self.state.acceptance.take_back(self.state.acceptance.rows(slices, axis), chosen)
            self.project.changed(self)

    @property
    def axis(self) -> int:
        """Along which slices are accepted."""
        return self.state.acceptance.axis

    def known(self, ids: Sequence[int] = (WHOLE,)) -> np.ndarray:
        """(slices along `axis`, ids): what is truth. Id 0 stands for the slice as a whole."""
        return self.state.acceptance.table[:, list(ids)] > 0

    def stamp(self, slice: int, id: int = WHOLE) -> Stamp | None:
        """Who accepted this slice along `axis`, or one label on it, and when."""
        return self.state.acceptance.stamp(slice, id)

    def show(self, slice: int = 0, axis: int = 0) -> None:
        """Note that a slice is on the screen."""
        with self._lock:
            acceptance = self.state.acceptance
            (index,) = acceptance.indices(slice, axis)
            if not acceptance.shown[axis][index]:
                acceptance.shown[axis][index] = True
                if self.id in self.project and not self.project.read_only:
                    self.project.changed(self)

    @property
    def unseen(self) -> list[int]:
        """The slices never shown, in the plane that was gone through furthest."""
        acceptance = self.state.acceptance
        return np.flatnonzero(~acceptance.shown[acceptance.viewed_axis]).tolist()

    def _box(self, first: int | None, axis: int, last: int | None = None) -> Box:
        box = [slice(None)] * 3
        if first is not None:
            self.state.acceptance.indices(first, axis)
            box[axis] = slice(first, (first if last is None else last) + 1)
        return tuple(box[-self.mask.ndim :])

    def _proposed(
        self,
        changes: Iterable[tuple[np.ndarray, np.ndarray]],
        overwrite: bool = False,
        is_seen: bool = False,
    ) -> tuple[list[Patch], int]:
        patches, spared = [], 0
        for indices, values in changes:
            how = self.edited.reshape(-1)[indices]
            closed, edited = self._locked(indices, values), how > 0
            if not overwrite:
                old = self._kept.reshape(-1)[indices]
                closed |= edited & ~(is_seen & (how == IN_BULK))
                closed |= self.state.acceptance.closed(indices, old, values, held=not is_seen)
            patches += [Patch("mask", indices[~closed], values[~closed])]
            patches += [Patch("edited", indices[edited & ~closed], 0)]
            spared += int(closed.sum())
        return patches, spared
