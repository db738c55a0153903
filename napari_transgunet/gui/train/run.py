"""One round of fine-tuning. It holds no widget, and goes on when the dock is closed."""

from contextlib import ExitStack
from typing import Any, ClassVar

from napari.utils.notifications import show_error, show_info
from napari.utils.task_status import Status
from psygnal import Signal

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.train.process import Trainer
from napari_transgunet.gui.wires import Wires
from napari_transgunet.models.card import Card
from napari_transgunet.projects import versions
from napari_transgunet.projects.project import Project

_INTACT = "The project and its model are as they were."
_ON_CLOSING = "Fine-tuning is under way. Closing ends it, and what it has learned is lost."
_LEFT = "Closing the project ended fine-tuning."


class Tuning:
    changed = Signal()
    ended = Signal(str, str)
    """With what came of it, and what went wrong."""

    running: ClassVar[dict[Session, Tuning]] = {}

    def __init__(
        self, session: Session, project: Project, origin: str, minutes: float, rival: str | None
    ) -> None:
        """The new version is put to use if it beats `rival`, the model in use, or there is none."""
        self.project, self._in_use = project, project.settings.model
        self._is_fair = rival in (None, origin)
        self.steps: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.is_stopping = False
        self.trainer: Trainer | None = None
        self.number: int | None = None
        """Of the version that it is making."""
        self.is_adopted = False
        self._wires = Wires()
        self.running[session] = self
        self._wires.callback(self.running.pop, session)
        self._wires.connect(session.keeper.leaving, self._leave)
        _have_closing_ask(session, self._wires)
        session.keeper.collect()
        starting = Job(lambda _job: self._prepare(origin, minutes), self._launch, self._fail)
        self._wires.callback(starting.cancel)

    def stop(self) -> None:
        """Keep the best so far."""
        if self.trainer and self.steps:
            self.is_stopping = True
            self.trainer.stop()
            self.changed.emit()
        else:
            self._end("Stopped before it had learned anything.")

    def _prepare(self, origin: str, minutes: float) -> list[str]:
        """The command's arguments."""
        self.project.flush()
        self.number = versions.next_number(self.project)
        self._out = versions.folder_of(self.project, self.number)
        self._pictures = versions.pictures_of(self.project, self.number)
        self._pictures.unlink(missing_ok=True)
        outputs = (f"--out={self._out}", f"--pictures={self._pictures}")
        return [str(self.project.folder), *outputs, f"--model={origin}", f"--minutes={minutes}"]

    def _launch(self, arguments: list[str]) -> None:
        self.trainer = Trainer(arguments)
        self.trainer.noted.connect(lambda note: self._add(self.notes, note))
        self.trainer.progressed.connect(lambda step: self._add(self.steps, step))
        self.trainer.ended.connect(lambda why: self._fail(why) if why else self._judge())
        self._wires.callback(self.trainer.abandon)

    def _add(self, events: list[Any], event: object) -> None:
        events.append(event)
        self.changed.emit()

    def _judge(self) -> None:
        try:  # The project may have been saved to another folder meanwhile.
            self.number, folder, card = versions.take_in(self.project, self._out, self._pictures)
            if self._has_won(card):
                versions.use(self.project, str(folder), card)
                self.is_adopted = True
        except InputError as error:
            self._fail(str(error))
            return
        show_info("Fine-tuning is done; see the Train tab.")
        fate = "now in use" if self.is_adopted else "kept, but not in use"
        self._end(f"Version {self.number} is {fate}.")

    def _has_won(self, card: Card) -> bool:
        """It was compared with its parent, so that must be the model that is still in use."""
        if card.lineage is None or self.project.settings.model != self._in_use:
            return False
        return card.lineage.deserves_adoption and self._is_fair

    def _fail(self, why: str) -> None:
        show_error(why)
        self._end("", f"{why} {_INTACT}")

    def _leave(self) -> None:
        show_info(_LEFT)
        self._end(_LEFT)

    def _end(self, status: str, problem: str = "") -> None:
        self._wires.close()
        self.ended.emit(status, problem)


def _have_closing_ask(session: Session, until: ExitStack) -> None:
    """napari asks before its window closes on a task that it knows of."""
    if window := getattr(session.viewer, "window", None):
        task = window._register_task_status("TransGUNet", Status.BUSY, _ON_CLOSING)
        until.callback(window._update_task_status, task, Status.COMPLETED)
