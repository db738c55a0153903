"""Carry to neighbours and Fill between, each with a preview to keep or drop."""

from collections.abc import Callable
from functools import partial

import numpy as np
from napari.layers import Labels
from qtpy.QtWidgets import QWidget

from napari_transgunet.editing import slices
from napari_transgunet.editing.stack import Change
from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, counted, entry, menu_button, row
from napari_transgunet.gui.placement import add_aside, discard_soon, outline
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import keep_triton_out
from napari_transgunet.gui.tools.bench import Bench, Spot
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.work import IN_BULK

KEY = "J"
_FOLLOWING = "Following the label\N{HORIZONTAL ELLIPSIS}"
Tool = Callable[[Spot, slices.Progress], Change]


class SliceTools(QWidget):
    def __init__(
        self, session: Session, bench: Bench, chosen: Callable[[], list[int]], wires: Wires
    ) -> None:
        """`chosen` gives the slices of the range that is marked on the strip."""
        super().__init__()
        self._session, self._bench, self._chosen = session, bench, chosen
        self._shown: tuple[Spot, Change, Labels] | None = None
        self.button, menu = menu_button("Slices", "Take the selected label through the slices")
        tip = "Follow it up and down from this slice, until it ends or meets a reviewed slice"
        self.carry = entry(menu, f"Carry to neighbours ({KEY})", tip, partial(self._start, _carry))
        tip = "Redraw it between the slices that you drew or accepted, or across the marked range"
        self.fill = entry(menu, "Fill between", tip, self._fill)
        column(self.button, into=self)
        self.keep_button = button("Keep", "Put it into the mask, as not yet reviewed", self.keep)
        self.drop_button = button("Drop", "Leave the mask as it is", self.drop)
        self._text = Text(role="hint")
        self.preview = column(self._text, row(self.keep_button, self.drop_button))
        self.preview.hide()
        wires.callback(self.drop)

    def refresh(self) -> None:
        case = self._session.case
        self.button.setEnabled(bool(case and case.work and case.scan.is_volume))
        if self._shown:
            spot, _, layer = self._shown
            if (
                spot.work is not self._session.keeper.work
                or layer not in self._session.viewer.layers
            ):
                self.drop()

    def keep(self) -> None:
        if not self._shown:
            return
        change, work = self._shown[1], self._shown[0].work

        def propose(_job: Job) -> int:
            with work.state.lock:
                return work.propose(change.onto(work.mask), change.box)

        self.drop()
        kept = "Your corrections, and what is accepted or locked, were kept."
        self._bench.run(propose, lambda spared: self._bench.said.emit(kept * bool(spared)))

    def drop(self) -> None:
        shown, self._shown = self._shown, None
        if shown:
            self.preview.hide()
            discard_soon(self._session.viewer, shown[2])

    def _fill(self) -> None:
        self._start(partial(_fill, self._chosen()))

    def _start(self, tool: Tool) -> None:
        if not (spot := self._bench.spot()):
            return
        if not spot.case.scan.is_volume:
            self._bench.complained.emit("A picture has no other slices; use Click or the brush.")
            return

        def go_on(job: Job, done: float) -> None:
            job.tell(self._bench.said.emit, f"{_FOLLOWING} {done:.0%}")
            if self._session.keeper.work is not spot.work:
                raise InputError("The slice tool was stopped, as you left its case.")

        def work(job: Job) -> Change:
            keep_triton_out()
            change, mask = tool(spot, partial(go_on, job)), spot.work.mask
            ids = spot.work.allowed(change.onto(mask), change.box)
            return Change(change.box, ids, change.changed & (ids != mask[change.box]))

        self.drop()
        self._bench.run(work, partial(self._show, spot))
        self._bench.said.emit(_FOLLOWING)

    def _show(self, spot: Spot, change: Change) -> None:
        case, work = spot.case, spot.work
        count = int(spot.stack.turned(change.changed).any((1, 2)).sum())
        if work is not self._session.keeper.work:
            return
        if not count:
            self._bench.said.emit("The label does not go on to any slice that is open to it.")
            return
        self.drop()
        drawn = np.zeros(work.mask.shape, np.uint8)
        drawn[change.box] = change.ids == spot.label
        layer = outline(case.image, case.grid, drawn, "preview", "#f0e442", 1)
        add_aside(self._session.viewer, layer, case.image, case.grid)
        self._shown = spot, change, layer
        self._text.say(f"Scroll to check the yellow outline on {counted(count, 'slice')}.")
        self.preview.show()


def _carry(spot: Spot, progress: slices.Progress) -> Change:
    return slices.carry(spot.stack, spot.number, spot.label, set(_reviewed(spot)), progress)


def _fill(chosen: list[int], spot: Spot, progress: slices.Progress) -> Change:
    drawn = _reviewed(spot)
    if chosen:
        drawn = [chosen[0], *set(drawn) & set(chosen), chosen[-1]]
    elif len(drawn) < 2:
        drawn = spot.stack.holding(spot.label)
    return slices.fill_between(spot.stack, drawn, spot.label, progress)


def _reviewed(spot: Spot) -> list[int]:
    """The slices on which a person has accepted this label, drawn it, or erased what may be it."""
    work, stack, numbers = spot.work, spot.stack, np.flatnonzero(spot.accepted()).tolist()
    planes = zip(stack.turned(work.edited), stack.labels, stack.turned(work.original), strict=True)
    for number, (edited, now, first) in enumerate(planes):
        if edited.any():
            aimed = (edited > 0) & (edited != IN_BULK)
            now, first = now[aimed], first[aimed]
            if ((now == spot.label) | (first == spot.label) | (now | first == 0)).any():
                numbers.append(number)
    return sorted(set(numbers))
