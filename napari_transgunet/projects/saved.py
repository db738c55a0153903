"""What every part of a project rests on: its store, which saves itself until it is closed."""

import atexit
from collections.abc import Callable
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

from napari_transgunet.errors import InputError
from napari_transgunet.projects.autosave import Autosave
from napari_transgunet.projects.canvas import Canvas
from napari_transgunet.projects.records import Settings
from napari_transgunet.projects.store import Claim, Store
from napari_transgunet.projects.work import Work


class Saved:
    def __init__(
        self,
        folder: str | Path,
        *,
        create: bool = False,
        read_only: bool = False,
        claim: Claim | None = None,
    ) -> None:
        """With a `claim`, nothing is written before there is a case, and then where that says."""
        self._store = Store(Path(folder), read_only, create and not read_only, claim)
        self.is_default = False
        """Then a scan is listed only once a person has worked on it."""
        self.read_only = read_only
        self._open: WeakValueDictionary[str, Work] = WeakValueDictionary()
        self._autosave = Autosave(self._store.save)
        if not read_only:
            self._autosave.start()
            atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __contains__(self, id: str) -> bool:
        return id in self._store.cases

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def settings(self) -> Settings:
        return self._store.settings

    @property
    def is_saved(self) -> bool:
        return self._autosave.is_saved

    @property
    def problem(self) -> str | None:
        """Why saving fails, for as long as it does."""
        return self._autosave.problem

    @property
    def changes(self) -> int:
        """Grows with every change."""
        return self._autosave.changes

    def flush(self) -> None:
        """Return once everything is on disk, or raise why it is not."""
        self._autosave.flush()

    def save_as(self, folder: str | Path) -> None:
        """Carry on in a copy, as when the disk is full."""
        self.check_writable()
        with self._autosave.saving:
            self._store.move_to(Path(folder), [w for w in self._works() if w.id in self])
            self.is_default = False
            self._autosave.ask()
        self.flush()

    def close(self, discard: bool = False) -> None:
        """Save and let go. If saving fails it raises and stays open, unless told to `discard`."""
        if self.read_only:
            return
        if not discard:
            for work in self._works():
                work.painted()
            self.flush()
        self.read_only = True
        self._autosave.stop()
        self._store.release()
        atexit.unregister(self.close)

    def check_writable(self) -> None:
        if self.read_only:
            raise InputError(f"{self.folder} is closed or open for reading only; open it again.")

    def changed(self, work: Canvas) -> None:
        if work.id in self or not self.is_default or work.state.summary.is_reviewed:
            self._store.mark(work)
            self._autosave.ask()

    def set_model(self, name_or_folder: str | None) -> None:
        self._configure(model=lambda: name_or_folder)

    def _works(self) -> list[Work]:
        with self._store.guard:
            return list(self._open.values())

    def _configure(self, **fields: Callable[[], object]) -> None:
        """The values are worked out under the guard, so that no change is lost to another."""
        self.check_writable()
        with self._store.guard:
            settings = self.settings.but(**{name: value() for name, value in fields.items()})
            if settings != self.settings:
                self._store.settings = settings
                self._autosave.ask()
