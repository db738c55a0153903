"""Window presets."""

from functools import partial

from napari.layers import Image
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.layers import spread
from napari_transgunet.gui.parts import column, menu, row
from napari_transgunet.gui.session import Case
from napari_transgunet.gui.wires import Wires
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.windows import windows_for

Windows = dict[str, tuple[float, float]]


class WindowMenu(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._image: Image | None = None
        self._windows: Windows = {}
        self.menu = menu("The range of values that is shown from black to white", self._apply)
        self.menu.setPlaceholderText("custom")
        column(row("Window", self.menu), into=self)

    def show_case(self, case: Case | None, wires: Wires) -> None:
        """Until these wires are closed. Its voxels are looked at in the background."""
        self._list(None, {})
        self.setVisible(bool(case and not case.scan.is_rgb))
        if case and not case.scan.is_rgb:
            scan, done = case.scan, partial(self._list, case.image)
            wires.callback(Job(lambda _job: _windows(scan), done).cancel)
            wires.connect(case.image.events.contrast_limits, self._name_window)

    def _list(self, image: Image | None, windows: Windows) -> None:
        self._image, self._windows = image, windows
        self.menu.clear()
        self.menu.addItems(list(windows))
        self._name_window()

    def _name_window(self) -> None:
        limits = tuple(self._image.contrast_limits) if self._image else None
        names = [name for name, window in self._windows.items() if tuple(window) == limits]
        if self.menu.currentText() not in names:
            self.menu.setCurrentIndex(self.menu.findText(names[0]) if names else -1)

    def _apply(self) -> None:
        if self._image:
            self._image.contrast_limits = self._windows[self.menu.currentText()]


def _windows(scan: Scan) -> Windows:
    return windows_for(scan) | {"automatic": spread(scan)}
