"""What is remembered of this user across projects, in their data folder."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from napari_transgunet.errors import InputError
from napari_transgunet.projects.folder import is_project, write_bytes
from napari_transgunet.scans.hosts import host_of

_allowed: set[str] = set()


def default_projects() -> Path:
    return (_home() / "projects").resolve()


def is_default(project: Path) -> bool:
    return project.parent == default_projects()


def remember(project: Path) -> None:
    _write_note("recent", str(project))


def recent_projects() -> list[Path]:
    """Those that still exist, the last opened first."""
    notes = sorted((_home() / "recent").glob("[0-9a-f]*"), key=lambda path: -path.stat().st_mtime)
    folders = [Path(os.fsdecode(note.read_bytes())) for note in notes]
    return list(filter(is_project, folders))


def allow(path: str | Path) -> None:
    """The user chose this path, so projects may refer to the computer that it is on."""
    if (host := host_of(path)) and host not in _allowed:
        _allowed.add(host)
        _write_note("hosts", host)


def is_allowed(path: str, project: Path) -> bool:
    """Whether a path that this project names may be looked at."""
    host = host_of(path)
    if host is None or host == host_of(project) or host in _allowed:
        return True
    return is_default(project) or _note("hosts", host).exists()


def _note(kind: str, text: str) -> Path:
    return _home() / kind / hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _write_note(kind: str, text: str) -> None:
    with suppress(InputError):  # A full home folder must not keep a project elsewhere shut.
        write_bytes(_note(kind, text), os.fsencode(text))


def _home() -> Path:
    return user_data_path("napari-transgunet", appauthor=False)
