"""Window presets."""

from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.layers import spread
from napari_transgunet.gui.parts import column, menu, row
from napari_transgunet.gui.session import Case
from napari_transgunet.scans.windows import windows_for


class WindowMenu(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._case: Case | None = None
        self._windows: dict[str, tuple[float, float]] = {}
        self.menu = menu("The range of values that is shown from black to white", self._apply)
        self.menu.setPlaceholderText("custom")
        column(row("Window", self.menu), into=self)

    def show_case(self, case: Case | None) -> None:
        self._case = case
        self._windows = {}
        if case and not case.scan.is_rgb:
            self._windows = windows_for(case.scan) | {"automatic": spread(case.scan)}
        self.menu.clear()
        self.menu.addItems(list(self._windows))
        self.setVisible(bool(self._windows))
        self.name_window()

    def name_window(self) -> None:
        limits = tuple(self._case.image.contrast_limits) if self._case else None
        names = [name for name, window in self._windows.items() if tuple(window) == limits]
        if self.menu.currentText() not in names:
            self.menu.setCurrentIndex(self.menu.findText(names[0]) if names else -1)

    def _apply(self) -> None:
        if self._case:
            self._case.image.contrast_limits = self._windows[self.menu.currentText()]
