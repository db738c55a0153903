"""Waiting for a result that napari wants at once, without freezing the window."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from napari.qt import get_current_stylesheet
from qtpy.QtCore import QEventLoop, Qt
from qtpy.QtWidgets import QApplication, QProgressDialog

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.models.hub import Progress

T = TypeVar("T")
_TICK_S, _QUIET_TICKS = 0.05, 10


class Abandoned(InputError):
    """The user did not want to wait."""


def wait_for(doing: str, work: Callable[[Progress], T]) -> T:
    """What `work` returns or raises in a worker. After half a second a dialog shows the share
    that it reports as done, and offers to cancel."""
    if QApplication.instance() is None:
        return work(lambda _done: None)
    dialog = QProgressDialog(doing, "Cancel", 0, 0, QApplication.activeWindow())
    dialog.reset()  # or it would show itself, unasked
    outcome: Future[T] = Future()

    def show(done: float) -> None:
        if dialog.isVisible():
            dialog.setMaximum(100)
            dialog.setValue(min(99, round(100 * done)))

    def run(job: Job) -> None:
        try:
            outcome.set_result(work(partial(job.tell, show)))
        except Exception as error:
            outcome.set_exception(error)

    job = Job(run, lambda _: dialog.accept())
    for _ in range(_QUIET_TICKS):
        if wait([outcome], _TICK_S).done:
            break
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    if not outcome.done():
        dialog.setWindowTitle("TransGUNet")
        dialog.setStyleSheet(get_current_stylesheet())  # during a drop, no window is active
        dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
        dialog.exec()
    job.cancel()
    dialog.deleteLater()
    if not outcome.done():
        raise Abandoned("Cancelled; nothing was opened.")
    return outcome.result()
