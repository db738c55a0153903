"""One open case: its mask, and every way of changing it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.sizes import Measurer, Size
from napari_transgunet.projects.acceptance import WHOLE
from napari_transgunet.projects.changes import Box, Where, as_ids, differences, strokes
from napari_transgunet.projects.history import Patch, Step, apply_patches, trim
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.records import Case, ModelUse, Stamp, now
from napari_transgunet.projects.state import State
from napari_transgunet.scans.labels import ids_in
from napari_transgunet.scans.orientation import View

if TYPE_CHECKING:
    from napari_transgunet.models.segmentation import Segmentation
    from napari_transgunet.projects.project import Project

Slices = int | Iterable[int] | None
BY_HAND, BY_TOOL, IN_BULK = 1, 2, 3
_BRIEF_S = 0.02


class Work:
    """Get one from a `Project`. Whatever changes it is saved, and is one step to undo.

    Indices and axes are those of `scan.array`; a picture is slice 0 along axis 0.
    """

    def __init__(self, project: "Project", case: Case, state: State) -> None:
        self.project, self.state, self.id, self.scan = project, state, case.id, state.scan
        self.opened_as = case
        self._kept, edited, original = (
            volume.array.reshape(self.scan.geometry.shape) for volume in state.volumes.values()
        )
        self.mask = self._kept.copy()
        """To show and to paint on. Tell `painted` of each stroke."""
        self.edited = _read_only(edited)
        """BY_HAND where a person painted or erased, BY_TOOL where they aimed a tool, IN_BULK where
        they had every slice cleaned up; else 0."""
        self.original = _read_only(original)
        """What the models drew."""
        self.changes = 0
        """Grows whenever the mask changes, on whichever thread."""
        self.result: Segmentation | None = None
        """From `jobs.prepare`, to explain the mask with."""
        self._undo: list[Step] = []
        self._redo: list[Step] = []
        self._measurer = Measurer(self.scan, self._kept)
        self._lock = state.lock

    @property
    def is_busy(self) -> bool:
        """Whether another thread is long at changing it, so that asking it anything would wait."""
        if is_free := self._lock.acquire(timeout=_BRIEF_S):
            self._lock.release()
        return not is_free

    def keep_in(self, array: np.ndarray) -> None:
        """Let this contiguous array, such as one time point of several, be `mask`."""
        with self._lock:
            array[...] = self.mask
            self.mask = array

    def paint(
        self, points: np.ndarray, values: np.ndarray, limits: tuple[float, float] | None = None
    ) -> bool:
        """A person's stroke over these (N, 2 or 3) indices, of which the last counts where they
        repeat. Voxels that had their value already are that person's work too. True if a locked
        label was in the way. No label is put on intensities outside the `limits`."""
        flat = np.ravel_multi_index(tuple(points.T), self.mask.shape)
        indices, last = np.unique(flat[::-1], return_index=True)
        values = as_ids(values)[::-1][last]
        with self._changing():
            kept, locked = self._kept.reshape(-1)[indices], self._locked(indices, values)
            spared = locked | (self._outside(indices, limits) & (values > 0))
            self.mask.reshape(-1)[indices] = np.where(spared, kept, values)
            differs, unmarked = kept != values, self.edited.reshape(-1)[indices] != BY_HAND
            changed, marked = differs & ~spared, unmarked & ~spared
            self._do(
                [
                    Patch("mask", indices[changed], values[changed]),
                    Patch("edited", indices[marked], BY_HAND),
                ]
            )
            return bool((differs & locked).any())

    def painted(self, where: Where | None = None, view: View | None = None) -> bool:
        """Take in what was painted on `mask`, or on `view.apply(mask)`, within `where`.

        With no `where` the whole volume is compared. True if a locked label had to be put
        back, so that the mask needs drawing again.
        """
        with self._changing():
            indices = strokes(self.mask, self._kept, where, view)
            live, kept = self.mask.reshape(-1), self._kept.reshape(-1)
            locked = self._locked(indices, live[indices])
            live[indices[locked]] = kept[indices[locked]]
            indices = indices[~locked]
            self._do([Patch("mask", indices, live[indices]), Patch("edited", indices, BY_HAND)])
            return bool(locked.any())

    def edit(
        self, ids: np.ndarray, box: Box | None = None, hold: Sequence[int] = (), how: int = BY_TOOL
    ) -> None:
        """A person's change to the mask or to a box of it, such as a click or a clean-up.

        Models will leave the labels in `hold` alone on every slice, as after an import.
        """
        with self._changing():
            self.painted(box)
            patches = []
            for indices, values in differences(self._kept, as_ids(ids), box):
                free = ~self._locked(indices, values)
                patches += [Patch("mask", indices[free], values[free])]
                was = self.edited.reshape(-1)[indices]
                marked = free & (was == 0) if how == IN_BULK else free
                patches += [Patch("edited", indices[marked], how)]
            self._do(patches, Step([], holds=list(hold)))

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
        result: "Segmentation",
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

    def undo(self) -> bool:
        """False if there was nothing to undo."""
        return self._travel(self._undo, self._redo)

    def redo(self) -> bool:
        return self._travel(self._redo, self._undo)

    def forget(self) -> None:
        """Leave nothing to undo."""
        with self._lock:
            self._undo.clear()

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

    def sizes(self) -> dict[int, Size]:
        """By label. Only slices that changed are measured again; it may run on any thread."""
        return self._measurer.sizes()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.project.check_writable()
        with self._lock:
            yield

    def _box(self, first: int | None, axis: int, last: int | None = None) -> Box:
        box = [slice(None)] * 3
        if first is not None:
            self.state.acceptance.indices(first, axis)
            box[axis] = slice(first, (first if last is None else last) + 1)
        return tuple(box[-self.mask.ndim :])

    def _locked(self, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        locked = lookup({label.id: label.locked for label in self.project.labels}).view(bool)
        return locked[self._kept.reshape(-1)[indices]] | locked[values]

    def _outside(self, indices: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
        if limits is None:
            return np.zeros(len(indices), bool)
        values = self.scan.array[np.unravel_index(indices, self.mask.shape)]
        values = values[:, :3].mean(1) if self.scan.is_rgb else values
        return ~((values >= limits[0]) & (values <= limits[1]))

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

    def _do(self, patches: list[Patch], step: Step | None = None) -> None:
        step = step or Step([])
        step.patches = [patch for patch in patches if patch.indices.size]
        if step.patches or step.drawn or step.holds:
            drawn = (values for name, _, values in step.patches if name == "mask")
            self.project.name_ids([id for ids in drawn for id in ids_in(np.asarray(ids))])
            self._redo.clear()
            self._undo.append(self._apply(step))
            trim(self._undo)

    def _travel(self, source: list[Step], target: list[Step]) -> bool:
        with self._changing():
            if not source:
                return False
            target.append(self._apply(source.pop()))
            return True

    def _apply(self, step: Step) -> Step:
        reverse = apply_patches(step, self.state.volumes, self.state.acceptance)
        for name, indices, values in step.patches:
            if name == "mask":
                self.mask.reshape(-1)[indices] = values
                self._measurer.changed(np.unravel_index(indices, self.mask.shape))
        if step.drawn:
            reverse.drawn, self.state.drawn = self.state.drawn, step.drawn
        self.changes += 1
        self.project.changed(self)
        return reverse


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
