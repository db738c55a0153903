"""Asking which of several things in one place to open."""

from collections.abc import Callable
from typing import Any

from napari.qt import get_current_stylesheet
from qtpy.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from napari_transgunet.gui.parts import CTRL, Text
from napari_transgunet.scans.choices import ChoiceNeeded


class Chooser(QDialog):
    def __init__(self, need: ChoiceNeeded, several: bool = False) -> None:
        super().__init__(QApplication.activeWindow())
        self.setWindowTitle("Choose what to open")
        self.setStyleSheet(get_current_stylesheet())  # during a drop, no window is active
        self.list = QTreeWidget()
        self.list.setHeaderLabels(["Description", "Modality", "Size"])
        self.list.setRootIsDecorated(False)
        if several:
            self.setWindowTitle(f"Choose what to review; hold {CTRL} or Shift for several")
            self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        for choice in need.choices:
            size = " \N{MULTIPLICATION SIGN} ".join(map(str, choice.size))
            QTreeWidgetItem(self.list, [choice.description, choice.modality or "", size])
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.itemDoubleClicked.connect(self.accept)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Open | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        # What follows the last semicolon is advice for the command line.
        for widget in (Text(f"{need.question.rsplit(';', 1)[0]}."), self.list, buttons):
            layout.addWidget(widget)
        self.resize(560, 320)


def choosing[T](read: Callable[..., T], **options: Any) -> T | None:
    """`read(**options)`, asking whenever it needs a choice; None if the user declines."""
    while True:
        try:
            return read(**options)
        except ChoiceNeeded as need:
            if QApplication.instance() is None:
                raise
            if not (chosen := choose(need)):
                return None
            options |= chosen[0]


def choose(need: ChoiceNeeded, several: bool = False) -> list[dict[str, Any]]:
    """The options of each thing that the user picks."""
    dialog = Chooser(need, several)
    rows = dialog.list.selectionModel().selectedRows() if dialog.exec() else []
    dialog.deleteLater()
    return [need.choices[number].options for number in sorted(row.row() for row in rows)]
