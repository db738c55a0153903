"""The click tool."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QWidget

from napari_transgunet.editing import refining
from napari_transgunet.editing.clicks import Clicker
from napari_transgunet.editing.glimpse import Hint
from napari_transgunet.gui.foreign import storable
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import keep_triton_out
from napari_transgunet.gui.tools.bench import Bench, Spot
from napari_transgunet.gui.tools.pointer import Gesture, Pointer
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.work import Work

KEY = "Q"
_HINT = "Click adds, right-click removes. Drag scribbles, Shift+drag boxes, Space pans."
_SPARED = "Nothing changed: what is painted by hand or locked stays. Use the brush or the eraser."


def warm_up(_job: Job) -> None:
    keep_triton_out()
    refining.warm_up()


class ClickTool(QWidget):
    def __init__(self, session: Session, bench: Bench, wires: Wires) -> None:
        super().__init__()
        self._session, self._bench = session, bench
        self._clicker, self._clicked = Clicker(), ""
        self._pointer, self._is_warm = Pointer(session, wires), False
        tip = "Add or remove a region of the selected label with one click"
        self.button = button(f"Click ({KEY})", tip, self._switch)
        self.button.setCheckable(True)
        self.hint = Text(role="hint")
        column(self.button, into=self)
        wires.connect(self._pointer.made, self._respond)
        wires.connect(self._pointer.dropped, self.stop)

    def stop(self) -> None:
        self.button.setChecked(False)
        self._switch()

    def refresh(self) -> None:
        self.button.setEnabled(self._session.case is not None)

    def showEvent(self, _event: QShowEvent | None) -> None:
        case = self._session.case
        if case and case.mask and case.mask.layer.mode != "pan_zoom":
            self.stop()  # The brush was taken up meanwhile.
        self._pointer.switch(self.button.isChecked())

    def hideEvent(self, _event: QHideEvent | None) -> None:
        """Under another tab, nothing would show that a click changes the mask."""
        self._pointer.switch(False)

    def _switch(self) -> None:
        is_on = self.button.isChecked()
        self._pointer.switch(is_on)
        self.hint.say(_HINT * is_on)
        if is_on and not self._is_warm:
            self._is_warm = True
            self._bench.run(warm_up, lambda _: None)
            self._bench.said.emit("Getting ready\N{HORIZONTAL ELLIPSIS}")
        if is_on:
            self._begin_mask()

    def _begin_mask(self, then: Callable[[], None] = lambda: None) -> None:
        """An empty one, for a structure that no model knows."""
        case, keeper = self._session.case, self._session.keeper
        if case is None or case.work or case.is_busy:
            return
        scan, taken, lead = storable(case.grid, case.image), keeper.taken(case), case.grid.lead

        def show(work: Work) -> None:
            if case.grid.lead == lead and case.work is None:
                keeper.show(case, work, lead)
                then()

        self._bench.run(lambda _job: keeper.desk.home(scan, None).work_on(scan, taken), show)

    def _respond(self, gesture: Gesture) -> None:
        case = self._session.case
        if case and case.work is None and not case.is_busy:  # a time point that has none yet
            self._begin_mask(lambda: self._respond(gesture) if case is self._session.case else None)
        elif spot := self._bench.spot():
            if spot.work.id != self._clicked:
                self._clicker, self._clicked = Clicker(), spot.work.id
            self._bench.run(
                partial(_edit, self._clicker, spot, gesture), self._bench.complained.emit
            )


def _edit(clicker: Clicker, spot: Spot, gesture: Gesture, _job: Job) -> str:
    """A right click removes whichever label it is on."""
    indices = gesture.indices.copy()
    if spot.case.scan.is_volume:
        indices[:, spot.stack.axis] = spot.number
    number, points = spot.stack.locate(indices)
    under = int(spot.work.mask[tuple(indices[0])])
    label = under if under and not (gesture.positive or gesture.is_box) else spot.label
    hint = Hint(np.sort(points, 0) if gesture.is_box else points, gesture.positive, gesture.is_box)
    change = clicker.respond(spot.stack, number, label, hint)
    changed = spot.edit(change, spare_strokes=True)
    is_refused = (spot.work.mask[tuple(indices[0])] == label) != gesture.positive
    return _SPARED * bool(not changed and is_refused and not gesture.is_box)
