"""The worklist as a table, of which only the rows in view cost anything."""

from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor, QIcon

from napari_transgunet.gui.parts import plain_tip
from napari_transgunet.gui.review.icons import dot
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.worklist import next_case, ordered

COLOURS = {
    "new": "#8a8f98",
    "segmented": "#56b4e9",
    "edited": "#e69f00",
    "accepted": "#009e73",
    "flagged": "#e5481b",
}
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


class CaseTable(QAbstractTableModel):
    """Rows keep their places as cases change, until `arrange` is called."""

    def __init__(self) -> None:
        super().__init__()
        self.order = "name"
        self.ids: list[str] = []
        self.cases: dict[str, Case] = {}
        self._dots: dict[str, QIcon] = {state: dot(QColor(x)) for state, x in COLOURS.items()}

    def show_project(self, project: Project | None) -> None:
        before, self.cases = self.cases, {x.id: x for x in project.cases} if project else {}
        if before.keys() != self.cases.keys():
            self.arrange(self.order)
        elif self.ids:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.ids) - 1, 2))

    def arrange(self, order: str) -> None:
        self.beginResetModel()
        self.order, self.ids = order, [case.id for case in ordered(self.cases.values(), order)]
        self.endResetModel()

    def following(self, id: str | None) -> str | None:
        case = next_case([self.cases[id] for id in self.ids], id)
        return case.id if case else None

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.ids)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return 3

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        case = self.cases[self.ids[index.row()]]
        if role == _Role.DisplayRole:
            return (case.name, case.state, case.note)[index.column()]
        if role == _Role.DecorationRole and index.column() == 1:
            return self._dots[case.state]
        if role == _Role.ToolTipRole:
            doubt = case.summary.uncertainty
            facts = (case.name, case.note, "" if doubt is None else f"Uncertainty {doubt:.2f}")
            return plain_tip("\n".join(filter(None, facts)))
        return None
