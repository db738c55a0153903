"""Comparing the mask with what the model drew, and going back to that."""

from collections.abc import Callable
from functools import partial

from napari.layers import Labels
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import CTRL, column, entry, menu_button
from napari_transgunet.gui.placement import add_aside, discard, discard_soon, outline
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires

KEY = "H"


class Original(QWidget):
    def __init__(self, session: Session, complain: Callable[[str], None], wires: Wires) -> None:
        super().__init__()
        self._session, self._keeper, self._complain = session, session.keeper, complain
        self._layer: Labels | None = None
        self._drawn: tuple[str, object] | None = None
        self.button, menu = menu_button("Original", "Compare with what the model drew, or go back")
        tip = "Draw the model's own mask as a white outline"
        self.compare = entry(menu, f"Show the model's original ({KEY})", tip, self.refresh)
        self.compare.setCheckable(True)
        tip = f"Drop the corrections; {CTRL}+Z brings them back"
        self.this_slice = entry(
            menu, "Go back to it on this slice", tip, partial(self.revert, True)
        )
        self.whole = entry(menu, "Go back to it everywhere", tip, partial(self.revert, False))
        column(self.button, into=self)
        wires.bind(session.viewer, KEY, self.compare.trigger)
        wires.connect(session.viewer.dims.events.ndisplay, self.refresh)
        wires.callback(self._drop)

    def refresh(self) -> None:
        case, work, viewer = self._session.case, self._keeper.work, self._session.viewer
        has_original = bool(work and work.state.drawn.models)
        self.button.setEnabled(has_original)
        self.this_slice.setVisible(bool(case and case.scan.is_volume))
        is_wanted = has_original and self.compare.isChecked() and viewer.dims.ndisplay == 2
        if not (case and work and is_wanted) or (self._drawn and self._drawn[0] != work.id):
            self._drop()
        if not (case and work and is_wanted):
            return
        if self._layer is None:
            self._layer = outline(case.image, case.grid, work.original, "original", "white", 0.9)
            self._drawn = work.id, work.changes
            add_aside(viewer, self._layer, case.image, case.grid)
        elif self._drawn != (work.id, work.changes):
            self._drawn = work.id, work.changes
            self._layer.refresh(thumbnail=False, extent=False)

    def revert(self, alone: bool) -> None:
        work, viewed = self._keeper.work, self._keeper.viewed()
        if alone and viewed is None:
            self._complain("No single slice is in view; switch to 2D.")
        elif work:
            where = viewed if alone and viewed else ()
            Job(lambda _job: work.revert(*where), lambda _: self._keeper.refresh(), self._complain)

    def _drop(self) -> None:
        layer, self._layer, self._drawn = self._layer, None, None
        (discard if self._keeper.work else discard_soon)(self._session.viewer, layer)
