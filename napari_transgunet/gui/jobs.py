"""Work in the background, with its outcome handed to the UI thread.

napari's workers swap the process's warning filters while they run, and cannot take back a
result that is already on its way, which a closed dock needs.
"""

import logging
from collections.abc import Callable
from functools import cache
from threading import Event, Thread
from typing import Any, ClassVar

from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, Qt, Signal

from napari_transgunet.errors import InputError


class Cancelled(BaseException):
    """Raised in a worker by `Job.tell`."""


def sentence(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory; close other scans or programs and try again."
    logging.getLogger(__name__).debug("A job failed", exc_info=error)
    cause = str(error).strip().partition("\n")[0]
    return f"That failed unexpectedly ({type(error).__name__}: {cause}); please report it."


class _Post(QObject):
    sent = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, letter: Callable[[], None]) -> None:
        letter()


_post = cache(_Post)


def soon(action: Callable[[], object]) -> None:
    """From the UI thread: do this once the event in hand is over, before anything is drawn."""
    _post().sent.emit(action)


class Job:
    """Runs `work(job)` in a thread. Callbacks run on the UI thread, and never after `cancel`."""

    running: ClassVar[set[Job]] = set()
    """The jobs whose outcome has not reached the UI thread yet."""

    def __init__(
        self,
        work: Callable[[Job], Any],
        done: Callable[[Any], object] = lambda _result: None,
        failed: Callable[[str], object] = show_error,
    ) -> None:
        self._mail = _post()
        self._cancelled = Event()
        self.running.add(self)
        Thread(target=self._run, args=(work, done, failed), name="transgunet").start()

    def cancel(self) -> None:
        self._cancelled.set()

    def tell(self, callback: Callable[..., object], *values: Any) -> None:
        """From the worker: have the UI thread call this. It is where a cancelled worker stops."""
        if self._cancelled.is_set():
            raise Cancelled
        self._mail.sent.emit(lambda: None if self._cancelled.is_set() else callback(*values))

    def _run(self, work: Callable[[Job], Any], done: Any, failed: Any) -> None:
        try:
            try:
                result = work(self)
            except Exception as error:
                self.tell(failed, sentence(error))
            else:
                self.tell(done, result)
        except Cancelled:
            pass
        finally:
            self._mail.sent.emit(lambda: self.running.discard(self))
