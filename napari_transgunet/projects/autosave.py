"""A thread that saves soon after every change, and keeps trying when it cannot."""

import logging
from collections.abc import Callable
from threading import Event, Lock, Thread

from napari_transgunet.errors import InputError

_DELAY_S = 0.25
"""From the first unsaved change, not the last, so that steady painting is saved too."""
_RETRY_S = 1.0


class Autosave:
    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self.problem: str | None = None
        """Why the last save failed, until one succeeds."""
        self.saving = Lock()
        self._asked = self._done = 0
        self._counting = Lock()
        self._wanted, self._stopped = Event(), Event()
        self._thread = Thread(target=self._run, name="transgunet-autosave", daemon=True)

    @property
    def is_saved(self) -> bool:
        return self._asked == self._done

    @property
    def changes(self) -> int:
        return self._asked

    def start(self) -> None:
        self._thread.start()

    def ask(self) -> None:
        with self._counting:
            self._asked += 1
        self._wanted.set()

    def flush(self) -> None:
        """Save on this thread, or raise why not."""
        with self.saving:
            asked = self._asked
            if asked == self._done:
                return
            try:
                self._save()
            except InputError as error:
                self.problem = str(error)
                raise
            except Exception as error:
                logging.getLogger(__name__).exception("Saving failed")
                self.problem = f"Saving failed ({error!r}); save the project to another folder."
                raise InputError(self.problem) from error
            self._done, self.problem = asked, None

    def stop(self) -> None:
        self._stopped.set()
        self._wanted.set()
        self._thread.join()

    def _run(self) -> None:
        while self._wanted.wait() and not self._stopped.wait(
            _RETRY_S if self.problem else _DELAY_S
        ):
            self._wanted.clear()
            try:
                self.flush()
            except InputError:
                self._wanted.set()
            if self._stopped.is_set():
                return
