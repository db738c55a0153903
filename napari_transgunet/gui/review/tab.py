"""Go through the cases, correct, accept and export."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.parts import Text, button, column, row
from napari_transgunet.gui.review import slices
from napari_transgunet.gui.review.blanks import Blanks
from napari_transgunet.gui.review.exports import Exports
from napari_transgunet.gui.review.flow import Flow
from napari_transgunet.gui.review.intake import Intake
from napari_transgunet.gui.review.labels import LabelList
from napari_transgunet.gui.review.models import Models
from napari_transgunet.gui.review.original import Original
from napari_transgunet.gui.review.remarks import Remarks
from napari_transgunet.gui.review.tasks import Tasks
from napari_transgunet.gui.review.worklist import Worklist
from napari_transgunet.gui.segment.picker import ModelPicker
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.gui.tools.panel import Tools
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.work import Work

KEY, SKIP_KEY = "G", "N"
_NONE_LEFT = "No other case is waiting. Export, fine-tune in the Train tab, or add scans."


class ReviewTab(QWidget):
    wanted = Signal()
    """A key has done something that should be seen."""

    def __init__(self, session: Session, shelf: Shelf, picker: ModelPicker, wires: Wires) -> None:
        super().__init__()
        self._session, self._keeper = session, session.keeper
        self._is_plugged = True
        self.tasks, models = Tasks(), Models(shelf, picker)
        self.status, self.problem = Text(role="hint"), Remarks()
        self.worklist = Worklist(self._keeper, self.open)
        self.flow = Flow(session, models, self.worklist.model.following, wires)
        self.intake = Intake(self._keeper, models, self.tasks, self.worklist, self.open)
        self.labels = LabelList(session, self._complain, wires)
        self.slices = slices.Slices(session, self._complain, wires)
        self.tools = Tools(session, self._complain, self.slices.chosen_range, wires)
        self.slices.hindrance = self.tools.hindrance
        self.original = Original(session, self._complain, wires)
        self.blanks, self.exports = Blanks(session, wires), Exports(self._keeper, self.tasks)
        self._build()
        self.tasks.ended.connect(self._on_task_ended)
        wires.connect(self.flow.said, self._say)
        picker.changed.connect(self.intake.refresh)
        wires.connect(session.case_changed, self.tasks.forget)
        wires.connect(self._keeper.leaving, self.tasks.cancel)
        for signal in (self._keeper.changed, session.case_changed, session.mask_removed):
            wires.connect(signal, self._refresh)
        wires.connect(session.viewer.layers.selection.events.active, self._offer_layer)
        keys = {
            KEY: self.accept_and_next,
            SKIP_KEY: self.skip,
            slices.KEY: self.slices.accept_and_step,
        }
        for key, action in keys.items():
            wires.bind(session.viewer, key, partial(self._press, action))
        for key, action in self.tools.keys.items():
            wires.bind(session.viewer, key, partial(self._use_tool, action))
        wires.callback(self._unplug)
        self._refresh()

    def _build(self) -> None:
        self.empty = Text(role="hint")
        tip = "Measure and accept the selected Labels layer, and keep it in the project"
        self.layer_button = button("Review the selected layer", tip, self._adopt)
        tip = f"Accept the whole case and open the next. {SKIP_KEY} goes on without accepting"
        self.next_button = button(f"Accept and next ({KEY})", tip, self.accept_and_next)
        self.next_button.setProperty("role", "main")
        self._case = column(self.slices, self.next_button)
        column(self.intake, self.tasks, self.worklist, self.status, self.problem, into=self)
        layout = self.layout()
        assert isinstance(layout, QVBoxLayout)
        self._layout = layout
        correcting = (self.labels, self.tools, self._case)
        rare = row(self.original, self.blanks, self.exports)
        for widget in (self.empty, self.layer_button, *correcting, self.blanks.hint, rare):
            layout.addWidget(widget)
        layout.addStretch()

    def open(self, project: Project, id: str) -> None:
        self.flow.open(project, id)

    def accept_and_next(self) -> None:
        if (work := self._keeper.work) and not self.flow.awaited:
            self.slices.accept_slices(work, None, then=partial(self._go_on, work))

    def skip(self) -> None:
        project, model = self._keeper.project, self.worklist.model
        if project and (id := model.following(self.flow.awaited or self.worklist.current)):
            self.worklist.current = id
            self.open(project, id)
            self._refresh()
        elif project:
            self._say(_NONE_LEFT, "")

    def _go_on(self, accepted: Work) -> None:
        if self._is_plugged and self._keeper.work is accepted:
            self.worklist.current = accepted.id
            self.skip()

    def _press(self, action: Callable[[], None]) -> None:
        if self._keeper.project and not self.flow.has_just_moved:
            self.wanted.emit()
            action()

    def _use_tool(self, action: Callable[[], None]) -> None:
        if self._session.case and not self.flow.has_just_moved:
            self.wanted.emit()
            action()

    def _refresh(self) -> None:
        work = self._keeper.work
        if work and work.is_busy:
            return
        for part in (
            self.worklist,
            self.intake,
            self.labels,
            self.slices,
            self.tools,
            self.original,
            self.blanks,
        ):
            part.refresh()
        has_cases = bool(self.worklist.model.cases)
        self._layout.setStretchFactor(self.worklist, int(has_cases))
        for widget in (self.labels, self._case):
            widget.setVisible(work is not None)
        self.next_button.setEnabled(self.slices.is_ready)
        self.exports.setEnabled(has_cases or work is not None)
        self._offer_layer()

    def _offer_layer(self) -> None:
        has_scan, work = self._session.image is not None, self._keeper.work
        self.layer_button.setVisible(has_scan and self._keeper.loose.selected is not None)
        if has_scan:
            hint = "This scan has no mask yet. Segment it, or draw one with Click."
        else:
            hint = "Click a case to open it." * bool(self.worklist.model.cases)
        self.empty.say("" if work or not self.layer_button.isHidden() else hint)

    def _adopt(self) -> None:
        if (layer := self._keeper.loose.selected) is not None:
            try:
                self._keeper.loose.adopt(layer)
            except InputError as error:
                self._complain(str(error))
            self._offer_layer()

    def _on_task_ended(self) -> None:
        if self._is_plugged:
            self.worklist.arrange()
            self._keeper.refresh()

    def _say(self, status: str, problem: str) -> None:
        self.status.say(status)
        self.problem.say(problem)

    def _complain(self, problem: str) -> None:
        if self._is_plugged:
            self._say("", problem)

    def _unplug(self) -> None:
        self._is_plugged = False
        if self.tasks.job:
            self.tasks.job.cancel()
