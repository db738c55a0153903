"""Each slice's review state, as a strip that runs as the viewer's slider does."""

import numpy as np
from qtpy.QtCore import QRectF, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.review.cases import COLOURS

_FILLS = ("#30808080", "#b08a8f98", COLOURS["edited"], COLOURS["accepted"])
"""For each value of `Acceptance.progress`."""


class SliceStrip(QWidget):
    picked = Signal(int)
    dragged = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.states = np.zeros(0, int)
        self.current = 0
        self.range: tuple[int, int] | None = None
        self._start = 0
        self.setFixedHeight(20)
        self.setToolTip(
            "Green is accepted, amber accepted for some labels, grey seen and faint not seen.\n"
            "Click to go to a slice; drag to choose a range"
        )

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        if not (count := len(self.states)):
            return
        painter, step, height = QPainter(self), self.width() / count, self.height()
        starts = np.flatnonzero(np.diff(self.states, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], count], strict=True):
            box = QRectF(start * step, 4, max(1, (stop - start) * step), height - 8)
            painter.fillRect(box, QColor(_FILLS[self.states[start]]))
        if self.range:
            first, last = self.range
            painter.setPen(QPen(QColor("#2f81d6"), 2))
            painter.drawRect(QRectF(first * step + 1, 1, (last + 1 - first) * step - 2, height - 2))
        middle = (self.current + 0.5) * step
        painter.fillRect(QRectF(middle - 1, 0, 2, height), self.palette().windowText())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = self._slice_at(event)
        self.picked.emit(self._start)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (place := self._slice_at(event)) != self._start:
            self.picked.emit(place)
            self.dragged.emit(*sorted((self._start, place)))

    def _slice_at(self, event: QMouseEvent) -> int:
        count = len(self.states)
        return int(np.clip(event.position().x() * count // self.width(), 0, count - 1))
