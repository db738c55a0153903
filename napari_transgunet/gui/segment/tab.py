"""Choose a model, click Segment, see the mask."""

from functools import partial
from pathlib import Path

from napari.layers import Image
from napari.utils.notifications import show_error
from qtpy.QtWidgets import QFileDialog, QProgressBar, QRadioButton, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.foreign import grid_of
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, row, switch
from napari_transgunet.gui.reader import open_path
from napari_transgunet.gui.segment.mask_panel import MaskPanel
from napari_transgunet.gui.segment.picker import ModelPicker
from napari_transgunet.gui.segment.run import Run
from napari_transgunet.gui.segment.windows import WindowMenu
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.gui.wires import Wires

KEY = "Shift-S"
_NO_SCAN = "No scan is open; drop a file or a DICOM folder on the viewer."


class SegmentTab(QWidget):
    def __init__(self, session: Session, shelf: Shelf, wires: Wires) -> None:
        super().__init__()
        self._session, self._shelf = session, shelf
        self.run: Run | None = None
        self._reading: Job | None = None
        self._is_wanted = False
        self._images_wires = wires.enter_context(Wires())
        self._build(wires)
        wires.connect(session.case_changed, self._on_case)
        wires.connect(session.case_closed, self._on_closed)
        wires.connect(session.segmented, self._show_notes)
        wires.connect(session.keeper.changed, self._offer_overwriting)
        wires.bind(session.viewer, KEY, self.start)
        wires.callback(self._stop)
        self._on_case()

    def _build(self, wires: Wires) -> None:
        self.title, self.facts = Text(role="heading"), Text(role="hint")
        self.windows, self.picker = WindowMenu(), ModelPicker(self._shelf)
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
        self.progress = QProgressBar()
        self.cancel_button = button("Cancel", "Stop, and leave the mask as it was", self.cancel)
        self.cancel_button.setMaximumWidth(80)
        self._busy = row(self.progress, self.cancel_button)
        self._busy.hide()
        self.status, self.notes = Text(role="hint"), Text(role="warning")
        self.problem = Text(role="warning")
        self.masks = MaskPanel(self._session, wires)
        opening = row(
            button("Open file\N{HORIZONTAL ELLIPSIS}", "Open a scan or picture", self._open_file),
            button("Open folder\N{HORIZONTAL ELLIPSIS}", "Open a DICOM folder", self._open_folder),
        )
        scan = (opening, self.title, self.facts, self.windows)
        running = (self._scope, self.button, self.overwrite, self._busy)
        outcome = (self.status, self.problem, self.notes)
        column(*scan, self.picker, *running, *outcome, self.masks, into=self)

    def start(self) -> None:
        """Segment the scan in view. A click during a run changes nothing."""
        case = self._session.case
        if self.run:
            return
        if case is None:
            self._is_wanted = self._reading is not None
            if not self._is_wanted:
                self._fail(_NO_SCAN)
            return
        load = partial(self._shelf.model, self.picker.key)
        try:
            alone, overwrite = self.this_slice.isChecked(), self.overwrite.isChecked()
            run = Run(self._session, case, load, alone, overwrite)
        except InputError as error:
            self._fail(str(error))
            return
        self.overwrite.setChecked(False)
        run.said.connect(self.status.say)
        run.progressed.connect(self._on_progress)
        run.finished.connect(self._settle)
        run.failed.connect(self._fail)
        self._settle("Getting the model ready\N{HORIZONTAL ELLIPSIS}", run)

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
        for job in (self.run, self._reading):
            if job:
                job.cancel()

    def _settle(self, status: str, run: Run | None = None) -> None:
        self.run = run
        self.status.say(status)
        self.problem.say("")
        self.progress.setRange(0, 0)
        self._busy.setVisible(run is not None)
        self.button.setEnabled(run is None)
        self.picker.describe()

    def _on_progress(self, done: float) -> None:
        self.status.say("Segmenting\N{HORIZONTAL ELLIPSIS}")
        self.progress.setRange(0, 100)
        self.progress.setValue(round(100 * done))

    def _fail(self, message: str) -> None:
        self._settle("")
        self.problem.say(message)
        show_error(message)

    def _on_closed(self, case: Case) -> None:
        if self.run and self.run.case is case:
            self.cancel()

    def _on_case(self) -> None:
        image, case = self._session.image, self._session.case
        if self._reading:
            self._reading.cancel()
        self._reading, self._is_wanted = None, False
        self._images_wires.close()
        self.overwrite.setChecked(False)
        if image is not None:
            self._images_wires.connect(image.events.name, self._describe)
            self._images_wires.connect(image.events.contrast_limits, self.windows.name_window)
            if case is None:
                self._reading = Job(lambda _job: grid_of(image), partial(self._adopt, image))
        if case:
            self.picker.suggest(case.scan, self._session.keeper.desk.own)
        if not self.run:
            self._settle("")
        self._scope.setVisible(bool(case and case.scan.is_volume))
        self.windows.show_case(case)
        self._describe()
        self._show_notes()

    def _adopt(self, image: Image, grid: Grid) -> None:
        wanted = self._is_wanted
        self._session.adopt(image, grid)
        if wanted:
            self.start()

    def _describe(self) -> None:
        image, case = self._session.image, self._session.case
        self.title.say(image.name if image else "No scan yet")
        waiting = (
            "Reading\N{HORIZONTAL ELLIPSIS}" if image else "Open one, or drop it on the viewer."
        )
        self.facts.say(_facts(case) if case else waiting)

    def _show_notes(self) -> None:
        case = self._session.case
        warnings = case.result.warnings if case and case.result else ()
        self.notes.say("\n\n".join((*warnings, *(case.scan.notes if case else ()))))

    def _open_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a scan")[0]:
            open_path(self._session, Path(name))

    def _open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a DICOM folder"):
            open_path(self._session, Path(name))


def _facts(case: Case) -> str:
    geometry, times = case.scan.geometry, " \N{MULTIPLICATION SIGN} "
    known = [f"{step:.3g}" for step in geometry.spacing[::-1] if step]
    spacing = f"{times.join(known)} mm" if known else "spacing unknown"
    facts = (case.scan.modality, times.join(map(str, geometry.shape[::-1])), spacing)
    return " \N{MIDDLE DOT} ".join(filter(None, facts))
