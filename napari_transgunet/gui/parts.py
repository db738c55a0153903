"""The small widgets that every tab is built from."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)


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
    widget = QComboBox()
    widget.setToolTip(tip)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.activated.connect(lambda *_: action())
    return widget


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


def page(content: QWidget) -> QScrollArea:
    """A tab's content at the top of a page that scrolls where the screen is small."""
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(8, 8, 8, 8)
    layout.addWidget(content)
    layout.addStretch()
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holder)
    return area
