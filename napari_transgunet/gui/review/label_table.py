"""A project's labels as a table, with their measurements on the case in view."""

from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor

from napari_transgunet.gui.parts import plain_tip
from napari_transgunet.gui.review.icons import dot
from napari_transgunet.measuring.sizes import Size
from napari_transgunet.projects.records import ProjectLabel

NAME, SIZE, DIAMETER, MEAN, SHOWN, LOCKED = range(6)
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_SHORT = {"pixels": "px", "voxels": "vox"}
_TIPS = (
    "Click a label to paint with it; double-click to rename it",
    "Its volume or area",
    "Its longest diameter within one slice",
    "Its mean intensity",
    "Whether it is drawn",
    "A locked label is changed by no brush and no model",
)


class LabelTable(QAbstractTableModel):
    asked = Signal(int, dict)
    """A label's id, and the fields that the user wants changed."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: tuple[ProjectLabel, ...] = ()
        self.sizes: dict[int, Size] = {}

    def show_labels(self, labels: tuple[ProjectLabel, ...]) -> None:
        if len(labels) != len(self.labels):
            self.beginResetModel()
            self.labels = labels
            self.endResetModel()
        elif labels != self.labels:
            self.labels = labels
            self._announce(NAME)

    def show_sizes(self, sizes: dict[int, Size]) -> None:
        self.sizes = sizes
        self._announce(SIZE)

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.labels)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return len(_TIPS)

    def flags(self, index: Any) -> Qt.ItemFlag:
        flag = Qt.ItemFlag
        own = {NAME: flag.ItemIsEditable} | dict.fromkeys((SHOWN, LOCKED), flag.ItemIsUserCheckable)
        return super().flags(index) | own.get(index.column(), flag.NoItemFlags)

    def headerData(self, section: int, _way: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole:
            return _alignment(section)
        if role not in (_Role.DisplayRole, _Role.ToolTipRole) or section >= len(_TIPS):
            return None
        size = next(iter(self.sizes.values()), None)
        unit, length = (size.unit, size.length_unit) if size else ("size", "")
        diameter = f"\N{LATIN CAPITAL LETTER O WITH STROKE} {_SHORT.get(length, length)}".strip()
        titles = ("Label", _SHORT.get(unit, unit), diameter, "mean", "see", "lock")
        return (titles if role == _Role.DisplayRole else _TIPS)[section]

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        label, column = self.labels[index.row()], index.column()
        if role in (_Role.DisplayRole, _Role.EditRole) and column < SHOWN:
            size = self.sizes.get(label.id)
            values = (size.amount, size.diameter, size.mean) if size else (None,) * 3
            return label.name if column == NAME else _number(values[column - SIZE])
        if role == _Role.CheckStateRole and column >= SHOWN:
            is_on = label.locked if column == LOCKED else not label.hidden
            return Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked
        if role == _Role.DecorationRole and column == NAME:
            return dot(QColor(label.colour), 3)
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        if role == _Role.ToolTipRole:
            return plain_tip(f"{label.id}  {label.name}\n{_TIPS[column]}")
        return None

    def setData(self, index: Any, value: Any, _role: int = _Role.EditRole) -> bool:
        column = index.column()
        if column == NAME:
            fields = {"name": value.strip()}
        else:
            is_on = Qt.CheckState(value) == Qt.CheckState.Checked
            fields = {"locked": is_on} if column == LOCKED else {"hidden": not is_on}
        self.asked.emit(self.labels[index.row()].id, fields)
        return True

    def _announce(self, first: int) -> None:
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, SIZE, DIAMETER)
        if self.labels:
            self.dataChanged.emit(self.index(0, first), self.index(len(self.labels) - 1, LOCKED))


def _alignment(column: int) -> Qt.AlignmentFlag:
    flag = Qt.AlignmentFlag
    sideways = flag.AlignRight if SIZE <= column <= MEAN else flag.AlignHCenter
    return flag.AlignVCenter | (flag.AlignLeft if column == NAME else sideways)


def _number(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    if abs(value) >= 1e6:
        return f"{value / 1e6:.3g}M"
    return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:.{1 if abs(value) >= 1 else 3}f}"
