"""The list of cases, and the flag and note of the one in view."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLineEdit, QSizePolicy, QWidget

from napari_transgunet.gui.keeping.keeper import Keeper
from napari_transgunet.gui.parts import Text, column, menu, row, switch, table
from napari_transgunet.gui.review.cases import CaseTable
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.worklist import ORDERS

_EMPTY = "No cases yet. Add a folder of scans, or correct the scan in view to list it here."


class Worklist(QWidget):
    def __init__(self, keeper: Keeper, open_case: Callable[[Project, str], None]) -> None:
        super().__init__()
        self._keeper, self._open_case = keeper, open_case
        self.current: str | None = None
        """The case that was clicked, even if it did not open, or else the one in view."""
        self._in_view: str | None = None
        self.model = CaseTable()
        self.table = table(self.model, "Click a case to open it", [None, 100, 72])
        self.table.horizontalHeader().hide()
        self.table.setMinimumHeight(62)
        self.table.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.table.clicked.connect(self._on_clicked)
        self.empty, self.count = Text(_EMPTY, "hint"), Text(role="hint")
        self.order = menu("The order of the cases", self.arrange)
        self.order.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it would swallow the shortcuts
        for order in ORDERS:
            self.order.addItem(order.capitalize() if " " in order else f"By {order}", order)
        tip = "Set this case aside: it is skipped, and left out of training sets"
        self.flag = switch("Flag", tip, lambda: None)
        self.flag.clicked.connect(self._set_flag)
        self.flag.setMaximumWidth(60)
        self.note = QLineEdit()
        self.note.setPlaceholderText("Note on this case")
        self.note.setToolTip("Kept in the project, and never exported")
        self.note.textEdited.connect(self._set_note)
        self.note.returnPressed.connect(self.note.clearFocus)
        self._heading, self._about = row(self.count, self.order), row(self.flag, self.note)
        column(self.empty, self._heading, self.table, self._about, into=self)
        for widget in (self._heading, self._about):
            widget.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def refresh(self) -> None:
        project, work = self._keeper.project, self._keeper.work
        self.model.show_project(project)
        cases, in_view = self.model.cases, work.id if work else None
        moved = in_view != self._in_view
        if moved or self.current not in cases:
            self.current = self._in_view = in_view
        accepted = sum(case.state == "accepted" for case in cases.values())
        self.count.say(f"{accepted} of {len(cases)} accepted")
        self.empty.setVisible(not cases)
        self._heading.setVisible(bool(cases))
        self.table.setVisible(bool(cases))
        self._about.setVisible(self.current is not None)
        if project and self.current:
            case = project.case(self.current)
            self.flag.setChecked(case.flagged)
            if self.note.text() != case.note:
                self.note.setText(case.note)
        # The page goes by size hints, in which the table has no height, and would squeeze it.
        self.setMinimumHeight(self.minimumSizeHint().height() if cases else 0)
        self._mark(scroll=moved)

    def arrange(self) -> None:
        self.model.show_project(self._keeper.project)
        self.model.arrange(self.order.currentData())
        self._mark(scroll=True)

    def _mark(self, scroll: bool) -> None:
        if self.current not in self.model.cases:
            self.table.clearSelection()
            return
        index = self.model.index(self.model.ids.index(self.current), 0)
        selection = self.table.selectionModel()
        flags = selection.SelectionFlag
        selection.select(index, flags.ClearAndSelect | flags.Rows)
        if scroll:
            self.table.scrollTo(index, self.table.ScrollHint.PositionAtCenter)

    def _on_clicked(self, index: Any) -> None:
        if project := self._keeper.project:
            self.current = self.model.ids[index.row()]
            self.note.clearFocus()
            self._open_case(project, self.current)
            self.refresh()

    def _set_flag(self, flagged: bool) -> None:
        if (project := self._keeper.project) and self.current:
            project.set_flag(self.current, flagged)
            self._keeper.refresh()

    def _set_note(self, note: str) -> None:
        if (project := self._keeper.project) and self.current:
            project.set_note(self.current, note)
