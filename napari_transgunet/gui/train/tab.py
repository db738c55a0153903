"""Fine-tune on what has been accepted, see whether it helped, and go on with the better model."""

from collections.abc import Iterator
from typing import Any

from qtpy.QtWidgets import QProgressBar, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, menu, row
from napari_transgunet.gui.review.tab import ReviewTab
from napari_transgunet.gui.segment.picker import NO_MODEL, ModelPicker
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.gui.train.curve import Curve
from napari_transgunet.gui.train.history import History
from napari_transgunet.gui.train.process import Trainer
from napari_transgunet.gui.wires import Wires
from napari_transgunet.models.folder import read_card
from napari_transgunet.models.lineage import Lineage
from napari_transgunet.projects import jobs, labelling, versions, worklist
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.training_set import trainable

_MINUTES = (1, 2, 5, 15, 60)
_DOTS = "\N{HORIZONTAL ELLIPSIS}"
_NOTHING = "Nothing is accepted yet. Correct a mask and accept it in the Review tab."
_INTACT = "The project and its model are as they were."
_DOWNLOAD = "A new task first downloads ConvNeXt-T's weights, once. Your scans stay here."


class TrainTab(QWidget):
    def __init__(
        self, session: Session, shelf: Shelf, picker: ModelPicker, review: ReviewTab, wires: Wires
    ) -> None:
        super().__init__()
        self._session, self._keeper = session, session.keeper
        self._shelf, self._picker, self._review = shelf, picker, review
        self.trainer: Trainer | None = None
        self._saving: Job | None = None
        self._is_stopping = False
        self._renewed: Project | None = None
        """The project whose model has just changed."""
        self._build()
        self.history.adopted.connect(self._on_adopted)
        wires.connect(self._keeper.changed, self._refresh)
        wires.connect(self._keeper.leaving, self._leave)
        wires.callback(self._abandon)
        self._refresh()

    def _build(self) -> None:
        self.accepted, self.download = Text(), Text(role="hint")
        self.origin = menu("The model to go on from", self._refresh)
        self.minutes = menu("How long to learn", lambda: None)
        for minutes in _MINUTES:
            self.minutes.addItem(f"{minutes} minute{'s' * (minutes > 1)}", minutes)
        self.minutes.setCurrentIndex(_MINUTES.index(2))
        tip = "Learn from all that is accepted; you can go on reviewing meanwhile"
        self.button = button("Fine-tune", tip, self.start)
        self.button.setProperty("role", "main")
        self.progress, self.curve = QProgressBar(), Curve()
        self.progress.setToolTip("The share of the time that is spent")
        self.stop_button = button("Stop", "End now, and keep the best so far", self.stop)
        self.stop_button.setMaximumWidth(80)
        self._busy = column(row(self.progress, self.stop_button), self.curve)
        self.status, self.notes = Text(role="hint"), Text(role="hint")
        self.problem = Text(role="warning")
        self.history = History(self._picker, self.problem.say)
        tip = "With the model in use. Cases that anyone has worked on are left alone"
        self.again_button = button("", tip, self.segment_again)
        tip = "Open the case that the model is least sure of, from which it will learn most"
        self.next_button = button("Correct the most doubtful case", tip, self._open_doubtful)
        setting = (
            self.accepted,
            row("From", self.origin),
            row("Time", self.minutes),
            self.download,
        )
        running = (self.button, self._busy, self.status, self.notes, self.problem)
        after = (self.again_button, self.next_button, self.history.outcome.pictures)
        column(*setting, *running, self.history, *after, into=self)

    def showEvent(self, event: Any) -> None:
        self._refresh()
        super().showEvent(event)

    def start(self) -> None:
        project = self._keeper.project
        if project is None or self.trainer or self._saving:
            return
        self._keeper.collect()
        origin, minutes = self.origin.currentData(), self.minutes.currentData()

        def launch(_result: None) -> None:
            number = versions.next_number(project)
            pictures = versions.pictures_of(project, number)
            pictures.unlink(missing_ok=True)
            words = {"out": versions.folder_of(project, number), "pictures": pictures}
            options = (
                f"--{k}={v}" for k, v in (words | {"model": origin, "minutes": minutes}).items()
            )
            self._saving, self.trainer = None, Trainer([str(project.folder), *options])
            self.trainer.noted.connect(
                lambda text: self.notes.say(f"{self.notes.text()} {text}".strip())
            )
            self.trainer.progressed.connect(self._on_progress)
            self.trainer.ended.connect(lambda problem: self._end(project, number, problem))

        self._is_stopping = False
        self._saving = Job(
            lambda _job: project.flush(), launch, lambda why: self._end(project, 0, why)
        )
        self.curve.clear()
        self.progress.setRange(0, 0)
        self.notes.say("")
        self._say(f"Reading the accepted cases{_DOTS}")

    def stop(self) -> None:
        if self.trainer and self.curve.losses:
            self._is_stopping = True
            self.trainer.stop()
            self._on_progress(None)
        else:
            self._abandon()
            self._say("Stopped before it had learned anything.")

    def segment_again(self) -> None:
        project = self._keeper.project
        if project is None or not (key := versions.current(project)):
            return
        ids = [case.id for case in _unreviewed(project)]

        def steps(job: Job) -> Iterator[jobs.Progress]:
            model = self._shelf.model(key, lambda text: job.tell(self._review.tasks.say, text))
            return jobs.segment_all(project, model, ids, again=True)

        def explain_anew() -> None:
            if (case := self._session.case) and case.work and case.work.result:
                case.results[case.grid.lead] = case.work.result
                self._session.segmented.emit(case)

        self._renewed = None
        self._review.tasks.start("Segmenting again", "Segmented again.", steps, explain_anew)
        self._review.wanted.emit()

    def _on_progress(self, event: dict[str, Any] | None) -> None:
        if event:
            self.curve.add(event["done"], event["loss"], event["dice"])
        if event is None or self._is_stopping or event["done"] >= 1:
            self.progress.setRange(0, 0)
            self.status.say(f"Comparing before and after{_DOTS}")
            return
        self.progress.setRange(0, 100)
        self.progress.setValue(round(100 * event["done"]))
        minutes, seconds = divmod(round(event["seconds"] * (1 / event["done"] - 1)), 60)
        self.status.say(f"Learning, {minutes}:{seconds:02} left")

    def _end(self, project: Project, number: int, problem: str) -> None:
        self._saving = self.trainer = None
        try:
            if problem:
                raise InputError(problem)
            lineage = read_card(folder := versions.folder_of(project, number)).lineage
        except InputError as error:
            self._say("", f"{error} {_INTACT}")
            return
        is_adopted = bool(lineage and self._has_beaten(project, lineage))
        self._say(f"Version {number} is {'now in use' if is_adopted else 'kept, but not in use'}.")
        if is_adopted:
            self.history.use(project, str(folder))
        self.history.show_project(self._keeper.project, number)

    def _abandon(self) -> None:
        if self._saving:
            self._saving.cancel()
        if self.trainer:
            self.trainer.abandon()
        self._saving = self.trainer = None

    def _leave(self) -> None:
        was_running = self.trainer is not None
        self._abandon()
        self.status.say("Fine-tuning was abandoned, as its project was closed." * was_running)

    def _on_adopted(self) -> None:
        self._renewed = self._keeper.project
        self._review.flow.stop()
        self._refresh()

    def _open_doubtful(self) -> None:
        if (project := self._keeper.project) and (cases := _unreviewed(project)):
            self._review.open(project, worklist.ordered(cases, "most uncertain first")[0].id)
            self._review.wanted.emit()

    def _say(self, status: str, problem: str = "") -> None:
        self.status.say(status)
        self.problem.say(problem)
        self._refresh()

    def _refresh(self) -> None:
        project, is_running = self._keeper.project, bool(self.trainer or self._saving)
        self._busy.setVisible(is_running)
        self.history.show_project(project)
        if not self.isVisible() or (self._keeper.work and self._keeper.work.is_busy):
            return
        cases = trainable(project.cases) if project else []
        slices = sum(case.summary.accepted_slices for case in cases)
        counts = f"{len(cases)} case{'s' * (len(cases) != 1)}" + f", {slices} slices" * (
            slices > len(cases)
        )
        self.accepted.say(f"Accepted: {counts}." if cases else _NOTHING)
        self._list_origins(project)
        self.button.setEnabled(bool(cases) and not is_running)
        waiting = _unreviewed(project) if project and self.history.isVisibleTo(self) else []
        self.again_button.setText(f"Segment the unreviewed cases again ({len(waiting)})")
        self.again_button.setVisible(bool(waiting) and project is self._renewed)
        self.next_button.setVisible(any(x.summary.uncertainty is not None for x in waiting))

    def _incumbent(self, project: Project | None) -> str | None:
        """The project's model or else, if it knows any of the labels, that of the Segment tab."""
        card = self._picker.card
        if project and (key := versions.current(project)):
            return key
        knows = project and card and labelling.matched(project.labels, card.labels, card.name)
        return self._picker.key if knows else None

    def _has_beaten(self, project: Project, lineage: Lineage) -> bool:
        """Only a win over the model that is in use now counts."""
        key = self._incumbent(project)
        card = self._picker.cards.get(key) if key else None
        is_fair = not key or (card is not None and card.weights_sha256 == lineage.parent_sha256)
        return is_fair and lineage.deserves_adoption

    def _list_origins(self, project: Project | None) -> None:
        first = self._incumbent(project) or NO_MODEL
        keys = list(dict.fromkeys([first, *self._picker.cards, NO_MODEL]))
        if keys != [self.origin.itemData(n) for n in range(self.origin.count())]:
            self.origin.clear()
            for each in keys:
                self.origin.addItem(self._picker.title(each) if each else "A new task", each)
        is_new = not self.origin.currentData() and self._shelf.lacks_encoder()
        self.download.say(_DOWNLOAD * is_new)


def _unreviewed(project: Project) -> list[Case]:
    return [case for case in project.cases if not (case.summary.is_reviewed or case.flagged)]
