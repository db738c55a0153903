"""A progress bar with its Cancel button."""

from collections.abc import Callable

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_transgunet.gui.parts import button, column, row

_BRIEF_MS = 150
"""A job that ends sooner shows no bar, which would only flicker."""


class Busy(QWidget):
    appeared = Signal()

    def __init__(self, tip: str, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.bar, self.cancel_button = QProgressBar(), button("Cancel", tip, cancel)
        self.cancel_button.setMaximumWidth(80)
        column(row(self.bar, self.cancel_button), into=self)
        self._delay = QTimer(self)
        self._delay.setSingleShot(True)
        self._delay.timeout.connect(self.show)
        self._delay.timeout.connect(self.appeared)
        self.hide()

    def begin(self) -> None:
        self.advance(None)
        self._delay.start(_BRIEF_MS)

    def advance(self, done: float | None) -> None:
        """The share that is done, or None where it is unknown."""
        self.bar.setRange(0, 0 if done is None else 100)
        self.bar.setValue(round(100 * (done or 0)))

    def end(self) -> None:
        self._delay.stop()
        self.hide()
