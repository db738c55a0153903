"""The scribble or box that is being dragged, drawn over the canvas. A layer would be slow."""

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_ADDS, _REMOVES = QColor("#56b4e9"), QColor("#e5481b")


class Trail(QWidget):
    def __init__(self, canvas: QWidget, start: QPointF, is_box: bool, positive: bool) -> None:
        super().__init__(canvas)
        self.points, self._is_box = [start], is_box
        self._pen = QPen(_ADDS if positive else _REMOVES, 2)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.resize(canvas.size())

    def extend(self, point: QPointF) -> None:
        self.points.append(point)
        self.show()
        self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self._pen)
            if self._is_box:
                painter.drawRect(QRectF(self.points[0], self.points[-1]))
            else:
                painter.drawPolyline(QPolygonF(self.points))
