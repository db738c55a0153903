"""Choose a model, click Segment, see the mask."""

from napari.utils.notifications import show_error
from qtpy.QtWidgets import QRadioButton, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.busy import Busy
from napari_transgunet.gui.parts import Text, button, column, row, switch
from napari_transgunet.gui.segment.mask_panel import MaskPanel
from napari_transgunet.gui.segment.picker import ModelPicker
from napari_transgunet.gui.segment.run import Run
from napari_transgunet.gui.segment.scan_panel import ScanPanel
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.shelf import GETTING_READY, Shelf
from napari_transgunet.gui.wires import Wires

KEY = "Shift-S"
_NO_SCAN = "No scan is open; drop a file or a DICOM folder on the viewer."


class SegmentTab(QWidget):
    def __init__(self, session: Session, shelf: Shelf, wires: Wires) -> None:
        super().__init__()
        self._session = session
        self.run: Run | None = None
        self._doing = ""
        self._build(shelf, wires)
        self.busy.appeared.connect(self._show_run)
        wires.connect(session.case_changed, self._on_case)
        wires.connect(session.case_closed, self._on_closed)
        wires.connect(session.segmented, self._show_notes)
        wires.connect(session.keeper.changed, self._offer_overwriting)
        self.picker.changed.connect(self._offer_button)
        wires.bind(session.viewer, KEY, self.start)
        wires.callback(self._stop)
        self._on_case()

    def _build(self, shelf: Shelf, wires: Wires) -> None:
        self.scan, self.picker = ScanPanel(self._session, wires), ModelPicker(shelf)
        self.all_slices, self.this_slice = QRadioButton("All slices"), QRadioButton("This slice")
        self.all_slices.setToolTip("Segment the whole volume, starting with the slice in view")
        self.this_slice.setToolTip("Segment only the slice in view")
        self._scope = row(self.all_slices, self.this_slice)
        self.all_slices.setChecked(True)
        tip = "Run the model; what you have painted is kept (Shift+S)"
        self.button = button("Segment", tip, self.start)
        self.button.setProperty("role", "main")
        tip = "For the next run only: let the model replace what was painted or accepted"
        self.overwrite = switch("Overwrite my corrections", tip, lambda: None)
        self.overwrite.hide()
        self.busy = Busy("Stop, and leave the mask as it was", self.cancel)
        self.status, self.notes = Text(role="hint"), Text(role="warning")
        self.problem = Text(role="warning")
        self.masks = MaskPanel(self._session, wires)
        running = (self._scope, self.button, self.overwrite, self.busy)
        outcome = (self.status, self.problem, self.notes)
        column(self.scan, self.picker, *running, *outcome, self.masks, into=self)

    def start(self) -> None:
        """Segment the scan in view. A click during a run changes nothing."""
        case = self._session.case
        if self.run:
            return
        if case is None:
            if self._session.image is None or self.scan.problem:
                self._fail(self.scan.problem or _NO_SCAN)
            else:
                self.scan.then = self.start
            return
        try:
            alone, overwrite = self.this_slice.isChecked(), self.overwrite.isChecked()
            run = Run(self._session, case, self.picker.loader(), alone, overwrite)
        except InputError as error:
            self._fail(str(error))
            return
        self.overwrite.setChecked(False)
        run.said.connect(self._on_said)
        run.progressed.connect(self.busy.advance)
        run.finished.connect(self._settle)
        run.failed.connect(self._fail)
        self.run, self._doing = run, GETTING_READY
        self.problem.say("")
        self.busy.begin()

    def cancel(self) -> None:
        if self.run and self.run.cancel():
            self._settle("Cancelled; the mask is as it was.")

    def _offer_overwriting(self) -> None:
        work = self._session.keeper.work
        is_reviewed = work is not None and work.state.summary.is_reviewed
        self.overwrite.setVisible(is_reviewed)
        self.overwrite.setChecked(is_reviewed and self.overwrite.isChecked())

    def _stop(self) -> None:
        if self.run:
            self.run.finished.disconnect()
            self.run.failed.disconnect()
            self.run.cancel()
        self.picker.stop()

    def _settle(self, status: str) -> None:
        self.run = None
        self.status.say(status)
        self.problem.say("")
        self.busy.end()
        self.picker.describe()
        self._offer_button()

    def _offer_button(self) -> None:
        self.button.setEnabled(self.run is None and not self.picker.is_empty)

    def _on_said(self, status: str) -> None:
        self._doing = status
        self.busy.advance(None)
        self._show_run()

    def _show_run(self) -> None:
        """Not before the bar: redrawing the window would take as long as a brief run does."""
        if not self.busy.isHidden():
            self.status.say(self._doing)
            self._offer_button()

    def _fail(self, message: str) -> None:
        self._settle("")
        self.problem.say(message)
        show_error(message)

    def _on_closed(self, case: Case) -> None:
        if self.run and self.run.case is case:
            self.cancel()

    def _on_case(self) -> None:
        case = self._session.case
        self.overwrite.setChecked(False)
        if case:
            self.picker.suggest(case.scan, self._session.keeper.desk.own)
        if not self.run:
            self._settle("")
        self._scope.setVisible(bool(case and case.scan.is_volume))
        self._show_notes()

    def _show_notes(self) -> None:
        case = self._session.case
        warnings = case.result.warnings if case and case.result else ()
        self.notes.say("\n\n".join((*warnings, *(case.scan.notes if case else ()))))
