"""The live curve: the loss falling, and the held-out Dice."""

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_LOSS, _DICE = QColor("#2f81d6"), QColor("#009e73")
_TOP = 22
_TIP = (
    "Blue should fall: its mistakes on the cases that it learns from. Green should rise: Dice, the "
    "overlap from 0 to 1 with your masks, on cases that it does not learn from"
)


class Curve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(_TIP)
        self.setFixedHeight(120)
        self.losses: list[tuple[float, float]] = []
        self.dices: list[tuple[float, float]] = []

    def clear(self) -> None:
        self.losses, self.dices = [], []
        self.update()

    def add(self, done: float, loss: float, dice: float | None) -> None:
        steady = loss if not self.losses else 0.85 * self.losses[-1][1] + 0.15 * loss
        self.losses.append((done, steady))
        if dice is not None and (not self.dices or dice != self.dices[-1][1]):
            self.dices.append((done, dice))
        self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(128, 128, 128, 30))
            if self.losses:
                thinned = np.array(self.losses[:: len(self.losses) // 400 + 1])
                points = thinned / (1, thinned[:, 1].max() or 1)
                self._plot(painter, points, _LOSS, "mistakes", Qt.AlignmentFlag.AlignLeft)
            if self.dices:
                title = f"Dice on unseen cases {self.dices[-1][1]:.2f}"
                line = self._plot(
                    painter, np.array(self.dices), _DICE, title, Qt.AlignmentFlag.AlignRight
                )
                for point in line:
                    painter.drawEllipse(point, 2, 2)

    def _plot(
        self,
        painter: QPainter,
        points: np.ndarray,
        colour: QColor,
        title: str,
        side: Qt.AlignmentFlag,
    ) -> list[QPointF]:
        width, height = self.width() - 8, self.height() - _TOP - 4
        line = [QPointF(4 + x * width, _TOP + (1 - y) * height) for x, y in points.tolist()]
        painter.setPen(QPen(colour, 2))
        painter.drawPolyline(QPolygonF(line))
        painter.drawText(self.rect().adjusted(6, 2, -6, 0), side, title)
        return line
