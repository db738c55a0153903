"""One run of a model on a case. The mask is not touched until the whole run has succeeded."""

from functools import partial

import numpy as np
from napari.layers import Labels
from psygnal import Signal

from napari_transgunet.errors import InputError
from napari_transgunet.gui.asking import share_labels
from napari_transgunet.gui.foreign import storable
from napari_transgunet.gui.jobs import Job, sentence
from napari_transgunet.gui.layers import FILL_OPACITY, naming
from napari_transgunet.gui.mask_layer import MaskLayer
from napari_transgunet.gui.placement import (
    add_aside,
    discard,
    leave_empty_slice,
    placement,
    viewed_axis,
    viewed_index,
)
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.shelf import Load
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.projects.work import Work

_DONE = "Done. Correct and accept it in the Review tab."


class Run:
    said = Signal(str)
    progressed = Signal(float)
    finished = Signal(str)
    failed = Signal(str)

    def __init__(
        self, session: Session, case: Case, load: Load, alone: bool, overwrite: bool
    ) -> None:
        self._overwrite, self._is_taking = overwrite, False
        self.case, self._session, self._load, self._grid = case, session, load, case.grid
        self._index = viewed_index(session.viewer.dims, case.image, case.grid)
        self._axis = viewed_axis(session.viewer.dims, case.image, case.grid)
        self._point = session.viewer.dims.point
        self._alone = alone and case.scan.is_volume
        self._preview: Labels | None = None
        self._replaced: MaskLayer | None = None
        if self._alone and self._axis is None:
            raise InputError("No single slice is in view; switch to 2D, or choose All slices.")
        case.is_busy = True
        self._job = Job(self._work, self._take, self._fail)

    def cancel(self) -> bool:
        """False if it is too late, as the mask is already taking the result."""
        if not self._is_taking:
            self._job.cancel()
            self._end()
        return not self._is_taking

    def _work(self, job: Job) -> tuple[Segmentation, Work]:
        model = self._load(
            partial(job.tell, self.said.emit), partial(job.tell, self.progressed.emit)
        )
        job.tell(self.said.emit, "Segmenting\N{HORIZONTAL ELLIPSIS}")
        result = model.begin(self._grid.scan)
        first = None if result.axis is None else int(self._index[result.axis])
        # A slice across the model's plane needs all of the model's slices.
        for done in result.fill(first, self._alone and self._axis == result.axis):
            if done < 1:
                job.tell(self._show, result, done)
        mask = self.case.mask
        works = dict(mask.works) if mask else {}
        keeper, scan = self._session.keeper, storable(self._grid, self.case.image)
        if fresh := keeper.desk.instead_of(works.values(), scan, result.card):
            self._replaced = mask
        work = fresh or works.get(self._grid.lead)
        return result, work or keeper.desk.work_on(scan, result.card, keeper.taken(self.case))

    def _show(self, result: Segmentation, done: float) -> None:
        """Slices appear as they are done, in a layer that says that it is unfinished."""
        self.progressed.emit(done)
        grid, image = self._grid, self.case.image
        if self._alone or self.case is not self._session.case or self.case.grid is not grid:
            discard(self._session.viewer, self._preview)
        elif self._preview is None:
            self._preview = Labels(
                np.broadcast_to(grid.view.apply(result.labels), grid.shape),
                name="segmenting\N{HORIZONTAL ELLIPSIS}",
                opacity=FILL_OPACITY,
                colormap=naming(grid, result.card.labels)["colormap"],
                **placement(image, grid),
            )
            add_aside(self._session.viewer, self._preview, image, grid)
        else:
            self._preview.refresh(thumbnail=False, extent=False)

    def _take(self, outcome: tuple[Segmentation, Work]) -> None:
        (result, work), axis = outcome, self._axis or 0
        number = int(self._index[axis]) if self._alone else None
        self._is_taking = True
        try:
            share_labels(work.project, result.card)
        except InputError as error:
            self._fail(sentence(error))
            return

        def take(_job: Job) -> tuple[int, bool]:
            drawn = result.labels if number is None else result.labels.take(number, axis)
            return work.take(result, number, self._overwrite, axis), bool(drawn.any())

        Job(take, partial(self._finish, result, work), self._fail)

    def _finish(self, result: Segmentation, work: Work, outcome: tuple[int, bool]) -> None:
        (spared, found), case = outcome, self.case
        viewer, is_current = self._session.viewer, case is self._session.case
        if is_current and case.work is None and viewer.dims.point == self._point:
            leave_empty_slice(viewer.dims, case.image, case.grid, work.mask)
        is_in_view = is_current and self._preview in viewer.layers
        spare, self._preview = (self._preview, None) if is_in_view else (None, self._preview)
        self._end()
        if (old := self._replaced) and old in self._session.keeper.masks:
            old.collect()
            if all(x.id not in x.project for x in old.works.values()):  # or it was just edited
                discard(viewer, old.layer)
                case.results.clear()
        self._session.keeper.show(case, work, self._grid.lead, spare=spare)
        earlier = case.results.get(self._grid.lead)
        is_whole = earlier and not np.isnan(earlier.slice_uncertainty).any()
        if not (self._alone and earlier and is_whole and earlier.card == result.card):
            case.results[self._grid.lead] = result
        self._session.segmented.emit(case)
        summary = _DONE if found else "The model found none of its structures here."
        self.finished.emit(summary + " Your corrections were kept." * bool(spared))

    def _fail(self, message: str) -> None:
        self._end()
        self.failed.emit(message)

    def _end(self) -> None:
        self.case.is_busy = False
        discard(self._session.viewer, self._preview)
