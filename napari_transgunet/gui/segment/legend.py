"""Which colour is which structure."""

from collections.abc import Sequence
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

from napari_transgunet.scans.labels import Label

_MOST = 24


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setToolTip("Each structure's colour, and the number to paint it with")

    def show_labels(self, labels: Sequence[Label]) -> None:
        cells = [
            f'<td width="50%"><span style="color: {escape(label.colour)}">\N{BLACK SQUARE}</span> '
            f"{label.id}&nbsp;&nbsp;{escape(label.name)}</td>"
            for label in labels[:_MOST]
        ]
        if len(labels) > _MOST:
            cells.append(f"<td>and {len(labels) - _MOST} more</td>")
        rows = "".join(f"<tr>{''.join(cells[n : n + 2])}</tr>" for n in range(0, len(cells), 2))
        self.setText(f'<table width="100%" cellspacing="2">{rows}</table>')
        self.setVisible(bool(labels))
