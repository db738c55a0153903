"""One long job on a project at a time, with its progress and what came of it."""

from collections.abc import Callable, Iterator
from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.busy import Busy
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, column
from napari_transgunet.gui.review.remarks import Remarks
from napari_transgunet.gui.shelf import Announce
from napari_transgunet.projects.jobs import Progress


class Tasks(QWidget):
    ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self._problems: list[str] = []
        self._notes: list[str] = []
        self.busy = Busy("Stop; what is done is kept", self.cancel)
        self.busy.bar.setToolTip("You can go on reviewing meanwhile")
        self.status, self.problem = Text(role="hint"), Remarks()
        column(self.busy, self.status, self.problem, into=self)
        self.hide()

    def start(
        self,
        doing: str,
        done: str,
        steps: Callable[[Job], Iterator[Progress]],
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`steps` is called in a worker, and `then` here once they have all been taken."""
        if self.job:
            self.complain("Another job is running; wait for it, or cancel it.")
            return

        def work(job: Job) -> None:
            for step in steps(job):
                job.tell(self._on_step, step)

        def finish(_result: None) -> None:
            self._end(done)
            then()

        self._problems, self._notes = [], []
        self.busy.begin()
        self.job = Job(work, finish, self._fail)
        self.say(f"{doing}\N{HORIZONTAL ELLIPSIS}")

    def look_up[T](self, doing: str, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """A job of one step, whose answer is wanted here."""
        found: list[T] = []

        def steps(_job: Job) -> Iterator[Progress]:
            found.append(work())
            yield from ()

        self.start(doing, "", steps, lambda: then(*found))

    def listeners(self, job: Job) -> tuple[Announce, Callable[[float], None]]:
        """For a worker to say what it is doing, and how far it is."""
        return partial(job.tell, self.say), partial(job.tell, self.busy.advance)

    def forget(self) -> None:
        """Good news is old once another case is in view."""
        if not (self.job or self.problem.text()):
            self.say("")

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._end("Cancelled.")

    def say(self, status: str, problem: str = "") -> None:
        self.status.say(status)
        self.problem.say(problem)
        self.setVisible(bool(self.job or status or problem))

    def complain(self, problem: str) -> None:
        self.say(self.status.text() if self.job else "", problem)

    def _on_step(self, step: Progress) -> None:
        self.busy.advance(step.done)
        self._problems += filter(None, [step.problem])
        self._notes += filter(None, [step.note])

    def _fail(self, message: str) -> None:
        self._problems.insert(0, message)
        self._end("")

    def _end(self, status: str) -> None:
        self.job, remarks = None, [*self._problems, *self._notes]
        self.busy.end()
        if status and self._problems:
            status = f"{status} Left out: {len(self._problems)}."
        self.say(status, "\n\n".join(remarks))
        self.ended.emit()
