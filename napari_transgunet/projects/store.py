"""A project's settings and cases, in memory and on disk.

Replacing project.json is the one moment at which a save takes effect. Until then the files
that it names are untouched, so a kill leaves either all of a save or none of it.
"""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

from filelock import BaseFileLock
from pydantic_core import to_json

from napari_transgunet.errors import InputError
from napari_transgunet.projects import folder as files
from napari_transgunet.projects import sources
from napari_transgunet.projects.canvas import Canvas
from napari_transgunet.projects.records import Case, Settings

Claim = Callable[[], tuple[Path, BaseFileLock]]
"""Finds a folder for a project that has none yet, and locks it."""


@dataclass(frozen=True)
class _Change:
    """Keeps a case in memory until it is saved."""

    work: Canvas
    everything: bool


class Store:
    def __init__(self, folder: Path, read_only: bool, create: bool, claim: Claim | None) -> None:
        self.folder, self._claim = folder.resolve(), claim
        self._lock: BaseFileLock | None = None
        self.guard = RLock()
        """Held briefly for every change. Take a case's own lock first, never after."""
        self.settings = Settings()
        self.cases: dict[str, Case] = {}
        self.unsaved: dict[str, _Change] = {}
        self._lines: dict[str, tuple[Case, bytes]] = {}
        self._written: set[str] = set()
        self._texts: tuple[bytes, ...] = ()
        """What project.json may hold if nobody else has written it."""
        if claim:
            return
        is_new = create and not files.is_project(self.folder)
        if is_new:
            files.check_empty(self.folder)
        else:
            files.read_manifest(self.folder)  # A newer format is refused before it is locked.
        self._lock = None if read_only else files.lock(self.folder)
        try:
            if is_new and not files.is_project(self.folder):
                self._write_manifest()
            self.read()
        except InputError:
            self.release()
            raise
        if self._lock:
            files.remove_drafts(self.folder)

    def read(self) -> None:
        text = files.read_manifest(self.folder)
        fields = files.parse_manifest(self.folder, text).fields
        self.cases = {case.id: case for case in fields.pop("cases")}
        self.settings, self._texts = Settings.model_validate(fields), (text,)

    def update(self, id: str, **fields: object) -> None:
        with self.guard:
            self.cases[id] = self.cases[id].but(**fields)

    def mark(self, work: Canvas) -> None:
        with self.guard:
            self.cases.setdefault(work.id, work.opened_as)
            earlier = self.unsaved.get(work.id)
            self.unsaved[work.id] = _Change(work, bool(earlier and earlier.everything))

    def save(self) -> None:
        if self._claim:
            if not (self.cases or self.settings.blanks):
                return
            (self.folder, self._lock), self._claim = self._claim(), None
        if not self._texts and not files.is_project(self.folder) and self._is_blank():
            self._write_manifest()  # A kill must not leave cases in a folder that is no project.
        self._check_unchanged()
        with self.guard:
            unsaved = dict(self.unsaved)
        for id, change in unsaved.items():
            state = change.work.state
            summary, revisions = state.write(self.folder, self.cases[id], change.everything)
            with self.guard:
                self.update(id, summary=summary, revisions=revisions)
                if self.unsaved[id] is change:
                    del self.unsaved[id]
            self._written.add(id)
        self._check_unchanged()
        self._write_manifest()
        while self._written:
            if case_now := self.cases.get(self._written.pop()):
                files.prune(self.folder, case_now)

    def move_to(self, folder: Path, open_cases: Sequence[Canvas]) -> None:
        """Copy what is stored, and from now on write there. The open cases are written anew."""
        folder = folder.resolve()
        files.check_empty(folder)
        if files.is_within(folder, self.folder):
            raise InputError(f"{folder} is inside the project; choose a folder outside it.")
        lock = files.lock(folder)
        try:
            if not self._claim:
                _copy(self.folder, folder)
        except (OSError, RecursionError) as error:
            _clear(folder)
            lock.release()
            raise InputError(
                f"Cannot copy the project to {folder}; choose a disk with room for it."
            ) from error
        self.release()
        with self.guard:
            cases = list(self.cases.values())
        moved = {case.id: sources.rebased(self.folder, folder, case.source) for case in cases}
        with self.guard:
            for id, source in moved.items():
                self.update(id, source=source)
            self.folder, self._lock, self._texts, self._claim = folder, lock, (), None
            self.unsaved |= {work.id: _Change(work, True) for work in open_cases}

    def release(self) -> None:
        if self._lock:
            self._lock.release()

    def _is_blank(self) -> bool:
        return not (self.folder / "cases").exists()

    def _check_unchanged(self) -> None:
        """Locks do not reach through every network drive or synchronised folder."""
        path = self.folder / files.MANIFEST
        if self._texts and not (path.is_file() and files.read_bytes(path) in self._texts):
            raise InputError(
                f"{path} was changed or removed by another program, so it is left as it is; "
                "save the project to another folder."
            )

    def _write_manifest(self) -> None:
        with self.guard:
            settings = self.settings
            # A scan with no file cannot be listed before it has been kept.
            cases = [c for c in self.cases.values() if c.source.path or c.revisions.review]
        fields = settings.model_dump(mode="json").items()
        head = b"".join(b"  %s: %s,\n" % (to_json(key), to_json(value)) for key, value in fields)
        text = b'{\n%s  "cases": [\n%s\n  ]\n}\n' % (head, b",\n".join(map(self._line, cases)))
        if self._texts:
            self._texts = (*self._texts[:1], text)
        files.write_bytes(files.inside(self.folder, files.MANIFEST), text)
        self._texts = (text,)

    def _line(self, case: Case) -> bytes:
        if case.id not in self._lines or self._lines[case.id][0] is not case:
            self._lines[case.id] = case, b"    " + case.model_dump_json(exclude_none=True).encode()
        return self._lines[case.id][1]


def _copy(source: Path, target: Path) -> None:
    """Without permissions, since the source may be read-only, and without links or pipes."""
    for path in source.glob("*"):
        if path.name.startswith(".") or path.name == files.MANIFEST or path.is_symlink():
            continue
        if path.is_dir():
            (target / path.name).mkdir()
            _copy(path, target / path.name)
        elif path.is_file():
            shutil.copyfile(path, target / path.name)


def _clear(folder: Path) -> None:
    """Take away a copy that failed, so that the folder can be chosen again."""
    for path in folder.glob("[!.]*"):
        with suppress(OSError, RecursionError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
