"""One run of a model on a case. The mask is not touched until the whole run has succeeded."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels
from psygnal import Signal

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job, sentence
from napari_transgunet.gui.layers import FILL_OPACITY, naming
from napari_transgunet.gui.mask_layer import Plan, Proposal
from napari_transgunet.gui.placement import (
    add_aside,
    discard,
    placement,
    viewed_axis,
    viewed_index,
)
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.models.model import Model
from napari_transgunet.models.segmentation import Segmentation

Load = Callable[[Callable[[str], None]], Model]


class Run:
    said = Signal(str)
    progressed = Signal(float)
    finished = Signal(str)
    failed = Signal(str)

    def __init__(self, session: Session, case: Case, load: Load, alone: bool) -> None:
        self.case, self._session, self._load, self._grid = case, session, load, case.grid
        self._index = viewed_index(session.viewer.dims, case.image, case.grid)
        self._axis = viewed_axis(session.viewer.dims, case.image, case.grid)
        self._alone = alone and case.scan.is_volume
        self._preview: Labels | None = None
        if self._alone and self._axis is None:
            raise InputError("No single slice is in view; switch to 2D, or choose All slices.")
        self._job = Job(self._work, self._finish, self._fail)

    def cancel(self) -> None:
        self._job.cancel()
        discard(self._session.viewer, self._preview)

    def _work(self, job: Job) -> tuple[Segmentation, Proposal, Any]:
        model = self._load(lambda text: job.tell(self.said.emit, text))
        result = model.begin(self._grid.scan)
        first = None if result.axis is None else int(self._index[result.axis])
        # A slice across the model's plane needs all of the model's slices.
        for done in result.fill(first, self._alone and self._axis == result.axis):
            if done < 1:
                job.tell(self._show, result, done)
        region: Any = ...
        if self._alone and self._axis is not None:
            region = (*[np.s_[:]] * self._axis, self._index[self._axis])
        proposal, mask = Proposal(result.mask, self._grid, region), self.case.mask
        return result, proposal, mask.plan(proposal) if mask else proposal.as_data()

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

    def _finish(self, outcome: tuple[Segmentation, Proposal, Plan | np.ndarray]) -> None:
        (result, proposal, prepared), case, spared = outcome, self.case, 0
        discard(self._session.viewer, self._preview)
        try:
            if case.mask:
                spared = case.mask.accept(
                    proposal, prepared if isinstance(prepared, Plan) else None
                )
            else:
                data = proposal.as_data() if isinstance(prepared, Plan) else prepared
                self._session.add_mask(case, result.card.labels, data)
        except (InputError, MemoryError) as error:
            self._fail(sentence(error))
            return
        earlier = case.results.get(self._grid.lead)
        is_whole = earlier and not np.isnan(earlier.slice_uncertainty).any()
        if not (self._alone and earlier and is_whole and earlier.card == result.card):
            case.results[self._grid.lead] = result
        self._session.segmented.emit(case)
        found = result.labels[proposal.region].any()
        summary = "Done." if found else "The model found none of its structures here."
        self.finished.emit(summary + " Your corrections were kept." * bool(spared))

    def _fail(self, message: str) -> None:
        discard(self._session.viewer, self._preview)
        self.failed.emit(message)
