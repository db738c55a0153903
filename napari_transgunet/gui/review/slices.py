"""Accepting a slice, a range or the case, for all labels or one, and taking that back."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui import asking
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, menu, plain_tip, row
from napari_transgunet.gui.placement import show_slice
from napari_transgunet.gui.review.strip import SliceStrip
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.acceptance import ACCEPTED, PARTLY
from napari_transgunet.projects.work import Work

KEY = "K"
SLICE, RANGE, CASE = range(3)
_WORDS = ("not seen", "not accepted", "accepted in part", "accepted")


class Slices(QWidget):
    """Places count slices as the viewer's slider does, which may be against the scan's order."""

    def __init__(self, session: Session, complain: Callable[[str], None], wires: Wires) -> None:
        super().__init__()
        self._session, self._keeper, self._complain = session, session.keeper, complain
        self.job: Job | None = None
        self.hindrance: Callable[[], str] = lambda: ""
        self._axis, self._numbers = 0, np.zeros(0, int)
        self._shown: tuple[str, int] | None = None
        self._labels: list[tuple[int, str]] | None = None
        self.strip, self.state = SliceStrip(), Text(role="hint")
        self.strip.picked.connect(self._go)
        self.strip.dragged.connect(self._choose_range)
        self.scope = menu(
            "What to accept or take back; drag on the strip for a range", self.refresh
        )
        self.scope.addItems(["This slice", "Range", "Whole case"])
        self.labels = menu("The labels to accept or take back", self.refresh)
        for widget in (self.scope, self.labels):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tip = f"Count this as truth. {KEY} accepts the slice in view and moves on"
        self.accept_button = button("Accept", tip, self.accept)
        self.back_button = button("Take back", "No longer count this as truth", self.take_back)
        choices, buttons = row(self.scope, self.labels), row(self.accept_button, self.back_button)
        column(self.strip, self.state, choices, buttons, into=self)
        dims = session.viewer.dims.events
        for event in (dims.point, dims.order, dims.ndisplay):
            wires.connect(event, self.refresh)

    @property
    def is_ready(self) -> bool:
        case = self._session.case
        return bool(case and case.work and not case.is_busy and self.job is None)

    def refresh(self) -> None:
        case, work = self._session.case, self._keeper.work
        if case is None or work is None or work.is_busy:
            return
        number, self._axis = self._keeper.viewed() or (0, work.axis)
        if (work.id, self._axis) != self._shown:
            self._shown, self.strip.range = (work.id, self._axis), None
            self.scope.setCurrentIndex(SLICE)
        self._list_labels(work)
        view, is_volume = case.grid.view, case.scan.is_volume
        states = work.state.acceptance.progress(self._axis, self.labels.currentData())
        is_flipped = is_volume and view.axes.index(self._axis) in view.flipped
        self._numbers = np.arange(len(states))[:: -1 if is_flipped else 1]
        place = int(self._numbers[number])  # Reversing is its own inverse.
        if self.scope.currentIndex() != RANGE:
            self.strip.range = None
        span = self.strip.range
        self.scope.setItemText(RANGE, f"Slices {span[0]} to {span[1]}" if span else "Range")
        self.strip.states, self.strip.current = states[self._numbers], place
        self.strip.update()
        self.strip.setVisible(is_volume)
        self.scope.setVisible(is_volume)
        self._describe(work, states, number, place)
        for widget in (self.labels, self.accept_button):  # else Accept and next does all there is
            widget.setVisible(is_volume or len(work.project.labels) > 1)
        self.accept_button.setEnabled(self.is_ready and (is_volume or bool(states[0] != ACCEPTED)))
        self.back_button.setEnabled(self.is_ready and bool((states >= PARTLY).any()))

    def chosen_range(self) -> list[int]:
        """The scan's slices that are marked on the strip."""
        first, last = self.strip.range or (0, -1)
        return self._numbers[first : last + 1].tolist()

    def accept(self) -> None:
        if (work := self._keeper.work) and (scope := self._scope()) != []:
            self.accept_slices(work, scope, self._ids())

    def accept_and_step(self) -> None:
        work, viewed = self._keeper.work, self._keeper.viewed()
        if work and viewed:
            self.refresh()
            following = min(self.strip.current + 1, len(self._numbers) - 1)
            self.accept_slices(work, [viewed[0]], self._ids(), lambda: self._go(following))

    def accept_slices(
        self,
        work: Work,
        slices: list[int] | None,
        ids: list[int] | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """None is the whole case. Slices that were never on the screen are asked about."""
        if not self.is_ready:
            return
        if why := self.hindrance():
            self._complain(why)
            return
        axis = self._axis
        shown = work.state.acceptance.shown[axis]
        unseen = work.unseen if slices is None else [n for n in slices if not shown[n]]
        count = "1 slice has" if len(unseen) == 1 else f"{len(unseen)} slices have"
        question = f"{count} never been on the screen with this mask. Accept without looking?"
        if not unseen or asking.ask(question, "Accept anyway"):
            self._do(lambda: work.accept(slices, axis, ids), then)

    def take_back(self) -> None:
        work, axis, ids = self._keeper.work, self._axis, self._ids()
        if work and self.is_ready and (scope := self._scope()) != []:
            self._do(lambda: work.take_back(scope, axis, ids), lambda: None)

    def _do(self, change: Callable[[], None], then: Callable[[], object]) -> None:
        def end(problem: str | None) -> None:
            self.job = None
            self._complain(problem or "")
            self._keeper.refresh(force=True)
            if not problem:
                then()

        self.job = Job(lambda _job: change(), end, end)

    def _scope(self) -> list[int] | None:
        """The scan's slices; None for all. Where there are none, it says why."""
        scope, viewed = self.scope.currentIndex(), self._keeper.viewed()
        if scope == CASE:
            return None
        if scope == SLICE and viewed:
            return [viewed[0]]
        if scope == RANGE and self.strip.range:
            return self.chosen_range()
        self._complain(
            "No range is chosen; drag along the strip."
            if scope == RANGE
            else "No single slice is in view; switch to 2D."
        )
        return []

    def _ids(self) -> list[int] | None:
        id = self.labels.currentData()
        return [id] if id else None

    def _list_labels(self, work: Work) -> None:
        labels = [(label.id, label.name) for label in work.project.labels]
        if labels != self._labels:
            self._labels, chosen = labels, self.labels.currentData()
            self.labels.clear()
            for id, name in [(0, "All labels"), *((id, f"Only {name}") for id, name in labels)]:
                self.labels.addItem(name, id)
            self.labels.setCurrentIndex(max(0, self.labels.findData(chosen)))

    def _describe(self, work: Work, states: np.ndarray, number: int, place: int) -> None:
        done = f"{np.count_nonzero(states == ACCEPTED)} of {len(states)} accepted"
        here = _WORDS[states[number]]
        if not work.scan.is_volume:
            self.state.say(f"This picture is {here}")
        else:
            self.state.say(
                f"Slice {place} {here} \N{MIDDLE DOT} {done}" if self._keeper.viewed() else done
            )
        stamp = work.stamp(number, self.labels.currentData()) if self._axis == work.axis else None
        when = f"By {stamp.by}, {stamp.at.astimezone():%Y-%m-%d %H:%M}" if stamp else ""
        self.state.setToolTip(plain_tip(when or "Only what is accepted counts as truth"))

    def _choose_range(self, first: int, last: int) -> None:
        self.scope.setCurrentIndex(RANGE)
        self.strip.range = first, last
        self.refresh()

    def _go(self, place: int) -> None:
        if (case := self._session.case) and case.scan.is_volume and place < len(self._numbers):
            dims, number = self._session.viewer.dims, int(self._numbers[place])
            show_slice(dims, case.image, case.grid, self._axis, number)
