"""Waiting for a result that napari wants at once, without freezing the window."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from napari.qt import get_current_stylesheet
from qtpy.QtCore import QEventLoop
from qtpy.QtWidgets import QApplication, QDialog, QVBoxLayout

from napari_transgunet.errors import InputError
from napari_transgunet.gui.busy import Busy
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text
from napari_transgunet.models.hub import Progress

_TICK_S, _QUIET_TICKS = 0.05, 10
_awaited: set[Future] = set()


class Abandoned(InputError):
    """The user did not want to wait."""


class Wait(QDialog):
    def __init__(self, doing: str, done: float | None) -> None:
        super().__init__(QApplication.activeWindow())
        self.setWindowTitle("TransGUNet")
        self.setStyleSheet(get_current_stylesheet())  # during a drop, no window is active
        self.setMinimumWidth(320)
        self.busy = Busy("Do not open it", self.reject)
        layout = QVBoxLayout(self)
        for widget in (Text(doing), self.busy):
            layout.addWidget(widget)
        self.busy.advance(done)
        self.busy.show()


def is_interrupted() -> bool:
    """Whether something that the user began is held up by a dialog or a wait. It will go on with
    the case in view, which therefore must not change."""
    return bool(_awaited or QApplication.activeModalWidget())


def wait_for[T](doing: str, work: Callable[[Progress], T]) -> T:
    """What `work` returns or raises in a worker. After half a second a dialog shows the share
    that it reports as done, and offers to cancel."""
    if QApplication.instance() is None:
        return work(lambda _done: None)
    outcome: Future[T] = Future()
    dialog: Wait | None = None
    share: float | None = None

    def show(done: float) -> None:
        nonlocal share
        share = done
        if dialog:
            dialog.busy.advance(done)

    def run(job: Job) -> None:
        try:
            outcome.set_result(work(partial(job.tell, show)))
        except Exception as error:
            outcome.set_exception(error)

    job = Job(run, lambda _: dialog.accept() if dialog else None)
    _awaited.add(outcome)
    try:
        for _ in range(_QUIET_TICKS):
            if wait([outcome], _TICK_S).done:
                break
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    finally:
        _awaited.remove(outcome)
    if not outcome.done():
        dialog = Wait(doing, share)
        dialog.exec()
        dialog.deleteLater()
    job.cancel()
    if not outcome.done():
        raise Abandoned("Cancelled; nothing was opened.")
    return outcome.result()
