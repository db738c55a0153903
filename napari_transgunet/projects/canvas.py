"""An open case's mask: what a person does to it, and the undoing of every change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from napari_transgunet.measuring.sizes import Measurer, Size
from napari_transgunet.projects.changes import Box, Where, as_ids, differences, strokes
from napari_transgunet.projects.history import Patch, Step, apply_patches, trim
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.state import State
from napari_transgunet.scans.labels import ids_in
from napari_transgunet.scans.orientation import View

if TYPE_CHECKING:
    from napari_transgunet.projects.project import Project

BY_HAND, BY_TOOL, IN_BULK = 1, 2, 3
_BRIEF_S = 0.02


class Canvas:
    """Whatever changes it is saved, and is one step to undo.

    Indices and axes are those of `scan.array`; a picture is slice 0 along axis 0.
    """

    def __init__(self, project: Project, case: Case, state: State) -> None:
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

    def undo(self) -> bool:
        """False if there was nothing to undo."""
        return self._travel(self._undo, self._redo)

    def redo(self) -> bool:
        return self._travel(self._redo, self._undo)

    def forget(self) -> None:
        """Leave nothing to undo."""
        with self._lock:
            self._undo.clear()

    def sizes(self) -> dict[int, Size]:
        """By label. Only slices that changed are measured again; it may run on any thread."""
        return self._measurer.sizes()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.project.check_writable()
        with self._lock:
            yield

    def _locked(self, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        locked = lookup({label.id: label.locked for label in self.project.labels}).view(bool)
        return locked[self._kept.reshape(-1)[indices]] | locked[values]

    def _outside(self, indices: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
        if limits is None:
            return np.zeros(len(indices), bool)
        values = self.scan.array[np.unravel_index(indices, self.mask.shape)]
        values = values[:, :3].mean(1) if self.scan.is_rgb else values
        return ~((values >= limits[0]) & (values <= limits[1]))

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
