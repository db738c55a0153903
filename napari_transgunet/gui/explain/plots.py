"""The tab's two small pictures: a colour bar, and bars that can be clicked."""

import numpy as np
from napari.utils.colormaps import Colormap
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QLinearGradient, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QLabel, QWidget

from napari_transgunet.gui.parts import column, row
from napari_transgunet.models.maps import Legend

_MARKED, _PLAIN = QColor("#e69f00"), QColor(128, 138, 152)


class _Ramp(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(12)
        self.colours = np.zeros((2, 4))

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        gradient = QLinearGradient(0, 0, self.width(), 0)
        for place, colour in zip(np.linspace(0, 1, len(self.colours)), self.colours, strict=True):
            gradient.setColorAt(place, QColor.fromRgbF(*colour.tolist()))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            painter.fillRect(self.rect(), gradient)


class ColourBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("The value that each colour stands for")
        self._ramp, self.low, self.high = _Ramp(), QLabel(), QLabel()
        self.high.setAlignment(Qt.AlignmentFlag.AlignRight)
        column(self._ramp, row(self.low, self.high), into=self)

    def show_scale(self, colours: Colormap, limits: tuple[float, float], legend: Legend) -> None:
        self._ramp.colours = np.asarray(colours.colors)
        self._ramp.update()
        below, above = ("\u2264 ", "\u2265 ") if legend.relative else ("", "")
        self.low.setText(f"{below}{limits[0]:.3g}  {legend.ends[0]}")
        self.high.setText(f"{legend.ends[1]}  {above}{limits[1]:.3g}")


class Bars(QWidget):
    """A bar for each value from 0 up, with none for NaN."""

    picked = Signal(int)

    def __init__(self, tip: str, height: int) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setFixedHeight(height)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.values, self.marked = np.zeros(0), np.zeros(0, bool)
        self.current: int | None = None

    def show_values(self, values: np.ndarray, marked: np.ndarray, current: int | None) -> None:
        self.values, self.marked, self.current = values, marked, current
        self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        heights = np.nan_to_num(self.values)
        heights = heights / (heights.max(initial=0) or 1) * (self.height() - 5) + 1
        width = self.width() / max(1, len(heights))
        gap = 1 if width > 3 else 0
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(128, 128, 128, 30))
            for number in np.flatnonzero(~np.isnan(self.values)).tolist():
                top = self.height() - heights[number]
                bar = QRectF(number * width, top, max(1, width - gap), heights[number])
                painter.fillRect(bar, _MARKED if self.marked[number] else _PLAIN)
            if self.current is not None:
                needle = QRectF((self.current + 0.5) * width - 1, 0, 2, self.height())
                painter.fillRect(needle, QColor("#2f81d6"))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and len(self.values):
            number = int(event.position().x() / self.width() * len(self.values))
            self.picked.emit(min(max(number, 0), len(self.values) - 1))

    mouseMoveEvent = mousePressEvent
