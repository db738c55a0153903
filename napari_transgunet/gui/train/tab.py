"""Fine-tune on what has been accepted, see whether it helped, and go on with the better model."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, counted, menu, row
from napari_transgunet.gui.review.tab import ReviewTab
from napari_transgunet.gui.segment.picker import NO_MODEL, ModelPicker
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.gui.train.history import History
from napari_transgunet.gui.train.progress import ProgressPanel
from napari_transgunet.gui.train.run import Tuning
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects import jobs, labelling, versions, worklist
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.training_set import trainable

_MINUTES = (1, 2, 5, 15, 60)
_NOTHING = (
    "Fine-tuning teaches the model your corrections. Nothing is accepted yet: correct a mask and "
    "accept it in the Review tab."
)
_FOR_A_VERDICT = 8
_FEW = "It can learn from these, but telling whether that helped takes about eight corrected cases."
_DOWNLOAD = "A new task first downloads a pretrained encoder, once. Your scans stay here."


class TrainTab(QWidget):
    def __init__(
        self, session: Session, shelf: Shelf, picker: ModelPicker, review: ReviewTab, wires: Wires
    ) -> None:
        super().__init__()
        self._session, self._keeper = session, session.keeper
        self._shelf, self._picker, self._review = shelf, picker, review
        self._runs_wires = wires.enter_context(Wires())
        self._renewed: Project | None = None
        """The project whose model has just changed."""
        self._subject: Project | None = None
        """The project that the last outcome is about."""
        self._build()
        self.history.adopted.connect(self._on_adopted)
        wires.connect(self._keeper.changed, self._refresh)
        self._watch()

    @property
    def run(self) -> Tuning | None:
        return Tuning.running.get(self._session)

    def _build(self) -> None:
        self.accepted, self.advice = Text(), Text(role="hint")
        self.origin = menu("The model to go on from", self._refresh)
        self.minutes = menu("How long to learn", lambda: None)
        for minutes in _MINUTES:
            self.minutes.addItem(counted(minutes, "minute"), minutes)
        self.minutes.setCurrentIndex(_MINUTES.index(2))
        self._settings = column(row("From", self.origin), row("Time", self.minutes), self.advice)
        self.button = button("Fine-tune", "Learn from all that is accepted", self.start)
        self.button.setProperty("role", "main")
        self.progress = ProgressPanel()
        self.status, self.notes, self.problem = Text(), Text(role="hint"), Text(role="warning")
        self.history = History(self._picker, self._say)
        tip = "With the model in use. Cases that anyone has worked on are left alone"
        self.again_button = button("", tip, self.segment_again)
        tip = "Open the case that the model is least sure of, from which it will learn most"
        self.next_button = button("Correct the most doubtful case", tip, self._open_doubtful)
        running = (self.button, self.progress, self.status, self.notes, self.problem)
        after = (self.again_button, self.next_button, self.history.outcome.pictures)
        column(self.accepted, self._settings, *running, self.history, *after, into=self)

    def showEvent(self, event: Any) -> None:
        self._refresh()
        super().showEvent(event)

    def start(self) -> None:
        project = self._keeper.project
        if project and not self.run:
            origin, minutes = self.origin.currentData(), self.minutes.currentData()
            Tuning(self._session, project, origin, minutes, self._incumbent(project))
            self._watch()

    def segment_again(self) -> None:
        project = self._keeper.project
        if project is None or not (key := versions.current(project)):
            return
        ids, tasks = [case.id for case in _unreviewed(project)], self._review.tasks

        def steps(job: Job) -> Iterator[jobs.Progress]:
            model = self._shelf.model(key, *tasks.listeners(job))
            return jobs.segment_all(project, model, ids, again=True)

        def explain_anew() -> None:
            if (case := self._session.case) and case.work and case.work.result:
                case.results[case.grid.lead] = case.work.result
                self._session.segmented.emit(case)

        self._renewed = None
        tasks.start("Segmenting again", "Segmented again.", steps, explain_anew)
        self._review.wanted.emit()

    def _watch(self) -> None:
        """The run may have been started in a dock that has since been closed."""
        self._runs_wires.close()
        if run := self.run:
            self._runs_wires.connect(run.changed, self._show_run)
            self._runs_wires.connect(run.ended, partial(self._on_ended, run))
        self._say("")

    def _show_run(self) -> None:
        self.progress.show_run(run := self.run)
        if run:
            self.notes.say(" ".join(run.notes))

    def _on_ended(self, run: Tuning, status: str, problem: str) -> None:
        self._runs_wires.close()
        if run.project is self._keeper.project:
            self.history.show_project(run.project, run.number)
            if run.is_adopted:
                self._on_adopted()
        self._say(status, problem)

    def _on_adopted(self) -> None:
        project = self._renewed = self._keeper.project
        if project and (key := versions.current(project)):
            self._picker.follow(key)
        self._review.flow.stop()
        self._say("")

    def _open_doubtful(self) -> None:
        if (project := self._keeper.project) and (cases := _unreviewed(project)):
            self._review.open(project, worklist.ordered(cases, "most uncertain first")[0].id)
            self._review.wanted.emit()

    def _say(self, status: str, problem: str = "") -> None:
        self._subject = self._keeper.project
        self.status.say(status)
        self.problem.say(problem)
        self._refresh()

    def _refresh(self) -> None:
        project = self._keeper.project
        if project is not self._subject:
            for text in (self.status, self.notes, self.problem):
                text.say("")
        self._show_run()
        self.history.show_project(project)
        if not self.isVisible() or (self._keeper.work and self._keeper.work.is_busy):
            return
        cases = trainable(project.cases) if project else []
        slices = sum(case.summary.accepted_slices for case in cases)
        counts = counted(len(cases), "case") + f", {slices:,} slices" * (slices > len(cases))
        self.accepted.say(f"Accepted: {counts}." if cases else _NOTHING)
        self._list_origins(project)
        if self.origin.currentData():
            self.advice.say(_FEW * (len(cases) < _FOR_A_VERDICT))
        else:
            self.advice.say(_DOWNLOAD * (bool(cases) and self._shelf.lacks_encoder()))
        self._settings.setVisible(bool(cases))
        self._settings.setEnabled(not self.run)
        self.button.setEnabled(bool(cases) and not self.run)
        waiting = _unreviewed(project) if project and self.history.isVisibleTo(self) else []
        self.again_button.setText(f"Segment {counted(len(waiting), 'unreviewed case')} again")
        self.again_button.setVisible(bool(waiting) and project is self._renewed)
        self.next_button.setVisible(any(x.summary.uncertainty is not None for x in waiting))

    def _incumbent(self, project: Project | None) -> str | None:
        """The project's model or else, if it knows any of the labels, that of the Segment tab."""
        card = self._picker.card
        if project and (key := versions.current(project)):
            return key
        knows = project and card and labelling.matched(project.labels, card.labels, card.name)
        return self._picker.key if knows else None

    def _list_origins(self, project: Project | None) -> None:
        first = self._incumbent(project) or NO_MODEL
        keys = list(dict.fromkeys([first, *self._picker.cards, NO_MODEL]))
        if keys != [self.origin.itemData(n) for n in range(self.origin.count())]:
            own = versions.listed(project) if project else []
            titles = {str(x.folder): f"Version {x.number}" for x in own} | {NO_MODEL: "A new task"}
            self.origin.clear()
            for each in keys:
                self.origin.addItem(titles.get(each) or self._picker.title(each), each)


def _unreviewed(project: Project) -> list[Case]:
    return [case for case in project.cases if not (case.summary.is_reviewed or case.flagged)]
