"""The label list: add, rename, recolour, hide, lock and jump to."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, row, table
from napari_transgunet.gui.placement import centre_on
from napari_transgunet.gui.review.label_table import NAME, SHOWN, LabelTable
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.measuring.sizes import Size
from napari_transgunet.projects.records import ProjectLabel

_MOST_ROWS = 5
_NO_LABELS = "A click or a stroke starts label 1; double-click it here to name it."


class LabelList(QWidget):
    def __init__(self, session: Session, complain: Callable[[str], None], wires: Wires) -> None:
        super().__init__()
        self._session, self._keeper, self._complain = session, session.keeper, complain
        self._job: Job | None = None
        self._measured: tuple[str, int] | None = None
        self._layers_wires = wires.enter_context(Wires())
        self.model = LabelTable()
        self.model.asked.connect(self.change)
        self.table = table(self.model, "The project's labels", [None, 46, 44, 42, 28, 32])
        self.table.horizontalHeader().setSectionsClickable(False)
        self.table.clicked.connect(self._on_clicked)
        self.add_button = button("Add label", "Add a label to the project, and name it", self.add)
        tip = "Choose the selected label's colour"
        self.colour_button = button("Colour\N{HORIZONTAL ELLIPSIS}", tip, self._ask_colour)
        self.jump_button = button("Jump to", "Go to where the selected label is largest", self.jump)
        self.empty = Text(role="hint")
        buttons = row(self.add_button, self.colour_button, self.jump_button)
        column(self.table, self.empty, buttons, into=self)
        for signal in (session.case_changed, session.mask_added, session.mask_removed):
            wires.connect(signal, self._follow_layer)
        wires.callback(self._stop)
        self._follow_layer()

    @property
    def selected(self) -> ProjectLabel | None:
        """The one that the brush paints with."""
        case = self._session.case
        id = case.mask.layer.selected_label if case and case.mask else None
        return next((label for label in self.model.labels if label.id == id), None)

    def refresh(self) -> None:
        project = self._keeper.project
        self.model.show_labels(project.labels if project else ())
        rows = min(len(self.model.labels), _MOST_ROWS)
        self.table.setVisible(rows > 0)
        self.empty.say("" if rows else _NO_LABELS)
        header = self.table.horizontalHeader().sizeHint().height()
        self.table.setFixedHeight(
            header + rows * self.table.verticalHeader().defaultSectionSize() + 2
        )
        self._measure()
        self._mark()

    def add(self) -> None:
        if project := self._keeper.project:
            try:
                label = project.add_label()
            except InputError as error:
                self._complain(str(error))
                return
            self._keeper.refresh()
            self._paint_with(label.id)
            self.table.edit(self.model.index(len(self.model.labels) - 1, NAME))

    def change(self, id: int, fields: dict[str, Any]) -> None:
        if project := self._keeper.project:
            try:
                project.change_label(id, **fields)
            except InputError as error:
                self._complain(str(error))
            self._keeper.refresh()

    def jump(self) -> None:
        case, label = self._session.case, self.selected
        if case and label and (size := self.model.sizes.get(label.id)):
            centre_on(self._session.viewer, case.image, case.grid, size.index)

    def _stop(self) -> None:
        if self._job:
            self._job.cancel()

    def _measure(self) -> None:
        """One job at a time, so that quick strokes queue nothing."""
        work = self._keeper.work
        if self._measured and (work is None or work.id != self._measured[0]):
            self._measured = None
            self.model.show_sizes({})
        if work and self._job is None and (work.id, work.changes) != self._measured:
            self._measured = asked = work.id, work.changes
            self._job = Job(lambda _job: work.sizes(), partial(self._show, asked), self._fail)

    def _show(self, asked: tuple[str, int], sizes: dict[int, Size]) -> None:
        self._job = None
        if (work := self._keeper.work) and work.id == asked[0]:
            self.model.show_sizes(sizes)
            self._mark()
        self._measure()

    def _fail(self, message: str) -> None:
        self._job = None
        self.model.show_sizes({})
        self._complain(message)

    def _follow_layer(self) -> None:
        self._layers_wires.close()
        if (case := self._session.case) and case.mask:
            self._layers_wires.connect(case.mask.layer.events.selected_label, self._mark)

    def _mark(self) -> None:
        label = self.selected
        if label is None:
            self.table.clearSelection()
        elif self.table.state() != self.table.State.EditingState:
            self.table.selectRow(self.model.labels.index(label))
        self.colour_button.setEnabled(label is not None)
        self.jump_button.setEnabled(label is not None and label.id in self.model.sizes)

    def _on_clicked(self, index: Any) -> None:
        if index.column() < SHOWN:
            self._paint_with(self.model.labels[index.row()].id)
        self._mark()

    def _paint_with(self, id: int) -> None:
        if (case := self._session.case) and case.mask:
            case.mask.layer.selected_label = id
            self._session.viewer.layers.selection.active = case.mask.layer

    def _ask_colour(self) -> None:
        if label := self.selected:
            colour = QColorDialog.getColor(QColor(label.colour), self, "Choose the label's colour")
            if colour.isValid():
                self.change(label.id, {"colour": colour.name()})
