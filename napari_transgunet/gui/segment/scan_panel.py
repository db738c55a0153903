"""Opening a scan, and what is known of the one in view."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_transgunet.gui.foreign import grid_of
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, row
from napari_transgunet.gui.reader import open_path
from napari_transgunet.gui.segment.windows import WindowMenu
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.wires import Wires

_FOLDER = "Open a DICOM series, or a folder of scans to review"


class ScanPanel(QWidget):
    def __init__(self, session: Session, wires: Wires) -> None:
        super().__init__()
        self._session = session
        self._images_wires = wires.enter_context(Wires())
        self.problem = ""
        """Why another reader's image cannot become a case."""
        self.then: Callable[[], None] | None = None
        """Is called once it has become one, or has failed to."""
        self.title, self.facts, self.windows = Text(role="heading"), Text(role="hint"), WindowMenu()
        opening = row(
            button("Open file\N{HORIZONTAL ELLIPSIS}", "Open a scan or picture", self._open_file),
            button("Open folder\N{HORIZONTAL ELLIPSIS}", _FOLDER, self._open_folder),
        )
        column(opening, self.title, self.facts, self.windows, into=self)
        wires.connect(session.case_changed, self._on_case)
        self._on_case()

    def _on_case(self) -> None:
        image, case, wires = self._session.image, self._session.case, self._images_wires
        wires.close()
        self.then, self.problem = None, ""
        if image is not None:
            wires.connect(image.events.name, self._describe)
            if case is None:
                reading = Job(lambda _job: grid_of(image), partial(self._adopt, image), self._fail)
                wires.callback(reading.cancel)
        self.windows.show_case(case, wires)
        self._describe()

    def _adopt(self, image: Image, grid: Grid) -> None:
        then = self.then
        self._session.adopt(image, grid)
        if then:
            then()

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self._describe()
        if self.then:
            self.then()

    def _describe(self) -> None:
        image, case = self._session.image, self._session.case
        self.title.say(image.name if image else "No scan yet")
        if image is None:
            self.facts.say("Open one, or drop it on the viewer.")
        else:
            self.facts.say(
                _facts(case) if case else self.problem or "Reading\N{HORIZONTAL ELLIPSIS}"
            )

    def _open_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a scan")[0]:
            open_path(self._session, Path(name))

    def _open_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, _FOLDER):
            open_path(self._session, Path(name))


def _facts(case: Case) -> str:
    geometry, times = case.scan.geometry, " \N{MULTIPLICATION SIGN} "
    known = [f"{step:.3g}" for step in geometry.spacing[::-1] if step]
    spacing = f"{times.join(known)} mm" if known else "spacing unknown"
    facts = (case.scan.modality, times.join(map(str, geometry.shape[::-1])), spacing)
    return " \N{MIDDLE DOT} ".join(filter(None, facts))
