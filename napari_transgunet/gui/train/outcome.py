"""A version's verdict, with its table and pictures of before and after."""

from html import escape
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QLabel, QWidget

from napari_transgunet.gui.parts import Text, column
from napari_transgunet.models.lineage import Lineage

_PICTURE_WIDTH = 290
_TIP = (
    "Dice is the overlap with your masks, from 0 to 1, on cases that it did not learn from and "
    "that needed correcting. Agrees: the same where you accepted the earlier model's mask as it was"
)


class Outcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary, self.table, self.picture = Text(), QLabel(), QLabel()
        self.table.setTextFormat(Qt.TextFormat.RichText)
        self.table.setWordWrap(True)
        self.table.setToolTip(_TIP)
        self.caption = Text(role="hint")
        self.pictures = column(self.caption, self.picture)
        column(self.summary, self.table, into=self)

    def show_version(self, lineage: Lineage | None, pictures: Path | None) -> None:
        self.summary.say(lineage.summary if lineage else "")
        rows = [("Dice", "Before", "After", "Agrees")]
        for x in lineage.scores if lineage else ():
            before, after, agrees = (_figure(value) for value in (x.before, x.after, x.agreement))
            rows.append((escape(x.name), before, after, agrees))
        if all(row[3] == _figure(None) for row in rows[1:]):
            rows = [(*row[:3], "") for row in rows]
        cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
        self.table.setText(f'<table width="100%"><tr>{"</tr><tr>".join(cells)}</tr></table>')
        self.table.setVisible(len(rows) > 1)
        picture = QPixmap(str(pictures or ""))
        self.pictures.setVisible(not picture.isNull())
        if not picture.isNull():
            smooth = Qt.TransformationMode.SmoothTransformation
            self.picture.setPixmap(picture.scaledToWidth(_PICTURE_WIDTH, smooth))
            self.caption.say("Least to most improved. Green is what was accepted, red the model.")


def _figure(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.2f}"
