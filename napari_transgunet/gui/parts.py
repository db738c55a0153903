"""The small widgets that every tab is built from."""

import sys
from collections.abc import Callable
from html import escape

from qtpy.QtCore import QAbstractItemModel, Qt
from qtpy.QtGui import QAction, QPaintEvent
from qtpy.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QTableView,
    QVBoxLayout,
    QWidget,
)

CTRL = "Cmd" if sys.platform == "darwin" else "Ctrl"


class Text(QLabel):
    """Wrapped plain text that takes no room while it is empty. `role` picks its style."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)  # names come from files, and are not markup
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setProperty("role", role)
        self.setText(text)
        if not text:
            self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


class _Menu(QComboBox):
    """A choice that is too long ends in dots, and is whole in the open list."""

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        field = self.style().subControlRect(
            box, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideRight, field.width()
        )
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def plain_tip(text: str) -> str:
    """A tooltip that shows this text as it is, even where it looks like markup."""
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>'


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    widget.clicked.connect(lambda *_: action())
    return widget


def switch(text: str, tip: str, action: Callable[[], object], on: bool = False) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setToolTip(tip)
    widget.setChecked(on)
    widget.toggled.connect(lambda *_: action())
    return widget


def menu(tip: str, action: Callable[[], object]) -> QComboBox:
    """`action` is called for the user's choices only."""
    widget = _Menu()
    widget.setToolTip(tip)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.activated.connect(lambda *_: action())
    return widget


def menu_button(text: str, tip: str) -> tuple[QPushButton, QMenu]:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    entries = QMenu(widget)
    entries.setToolTipsVisible(True)
    widget.setMenu(entries)
    return widget, entries


def entry(menu: QMenu, text: str, tip: str, action: Callable[[], object]) -> QAction:
    item = QAction(text.replace("&", "&&"), menu)
    item.setToolTip(plain_tip(tip))
    item.triggered.connect(lambda *_: action())
    menu.addAction(item)
    return item


def table(model: QAbstractItemModel, tip: str, widths: list[int | None]) -> QTableView:
    """Columns with no width share what is left. Keys stay with the viewer."""
    view = QTableView()
    view.setModel(model)
    view.setToolTip(tip)
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    rows, columns = view.verticalHeader(), view.horizontalHeader()
    rows.hide()
    rows.setMinimumSectionSize(1)
    rows.setDefaultSectionSize(view.fontMetrics().height() + 5)
    columns.setMinimumSectionSize(16)
    columns.setHighlightSections(False)
    for number, width in enumerate(widths):
        modes = QHeaderView.ResizeMode
        columns.setSectionResizeMode(number, modes.Fixed if width else modes.Stretch)
        if width:
            columns.resizeSection(number, width)
    return view


def row(*widgets: QWidget | str) -> QWidget:
    """Side by side. A string is a caption, which takes no more room than it needs."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        if isinstance(widget, str):
            caption = QLabel(widget)
            caption.setMinimumWidth(64)
            layout.addWidget(caption)
        else:
            layout.addWidget(widget, 1)
    return holder


def column(*widgets: QWidget, into: QWidget | None = None) -> QWidget:
    holder = QWidget() if into is None else into
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def page(content: QWidget, fill: bool = False) -> QScrollArea:
    """A tab's content at the top of a page that scrolls where the screen is small."""
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(8, 8, 8, 8)
    layout.addWidget(content)
    if not fill:
        layout.addStretch()
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holder)
    return area
