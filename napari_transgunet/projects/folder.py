"""A project's files. Their names are made from checked ids and numbers, never read from JSON."""

import os
import re
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.files import atomic_write, check_writable
from napari_transgunet.projects.records import FORMAT, LAST_REVISION, Case, Manifest, Revisions
from napari_transgunet.scans.finding import folded

MANIFEST = "project.json"
LOCK = ".lock"
VOLUMES = ("mask", "edited", "original")
KINDS = (*VOLUMES, "review")

_MOST_JSON_BYTES = 64 << 20
_MOST_JSON_ITEMS = 4_000_000
"""Two bytes of text can stand for a hundred in memory."""
_REVISED = re.compile(r"(?:mask|edited|original|review)\.(\d+)\.(?:nii\.gz|json)")


class ProjectBusy(InputError):
    """Another window is writing to the project."""


class _Version(BaseModel):
    format: int


def is_project(folder: str | Path) -> bool:
    return os.path.lexists(Path(folder, MANIFEST))


def is_within(path: Path, folder: Path) -> bool:
    """Whether it is the folder or in it, also where names differ in a way that the disk ignores."""
    return any(is_same_place(place, folder) for place in (path, *path.parents))


def is_same_place(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one == other or (folded(one.name) == folded(other.name) and one.samefile(other))
    return False


def inside(folder: Path, *parts: str) -> Path:
    """A path in the project, reached through no link: even one that stays inside could make two
    cases overwrite each other. `folder` is resolved already."""
    path = folder
    for part in parts:
        path /= part
        # A Windows junction is no link to the first test, and a link must not be followed.
        if os.path.islink(path) or not Path(os.path.realpath(path)).is_relative_to(folder):  # noqa: PTH114
            raise InputError(f"{path} is a link; put the real file or folder in its place.")
    return path


def case_file(folder: Path, id: str, kind: str, revision: int) -> Path:
    suffix = "nii.gz" if kind in VOLUMES else "json"
    return inside(folder, "cases", id, f"{kind}.{revision}.{suffix}")


def check_room(folder: Path, id: str) -> None:
    """Refuse a case that could not be saved, before any work goes into it."""
    home = inside(folder, "cases", id)
    for path in (home.parent, home):
        if os.path.lexists(path) and not os.path.isdir(path):  # noqa: PTH112
            raise damaged(path, "it is not a folder")


def next_revision(folder: Path, case: Case) -> int:
    """A number that no current file has, nor any link or folder that a file cannot replace."""
    taken = {getattr(case.revisions, kind) for kind in KINDS}
    home = inside(folder, "cases", case.id)
    odd = [path.name for path in home.glob("*") if path.is_symlink() or path.is_dir()]
    taken |= {int(found[1]) for found in map(_REVISED.fullmatch, odd) if found}
    numbers = (number % LAST_REVISION + 1 for number in count(case.revisions.review))
    return next(number for number in numbers if number not in taken)


def kept_scan_file(folder: Path, id: str) -> Path:
    return inside(folder, "cases", id, "scan.npy")


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} cannot be used ({cause}); restore it from a copy of the project.")


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_JSON_BYTES:
            raise damaged(path, "it is missing or far too large")
        text = path.read_bytes()
    except OSError as error:
        raise damaged(path, str(error.strerror)) from error
    if _is_too_large(text):
        raise damaged(path, "it is far too large")
    return text


def _is_too_large(text: bytes) -> bool:
    return len(text) > _MOST_JSON_BYTES or sum(map(text.count, b",[{")) > _MOST_JSON_ITEMS


def parse[R: BaseModel](path: Path, text: bytes, layout: type[R]) -> R:
    try:
        return layout.model_validate_json(text)
    except ValidationError as error:
        raise damaged(path, first_problem(error)) from error


def read_manifest(folder: Path) -> bytes:
    """Its text, if it is in a format that this release knows."""
    if not is_project(folder):
        raise InputError(f"{folder} is not a project; choose a folder that holds {MANIFEST}.")
    path = inside(folder, MANIFEST)
    text = read_bytes(path)
    if (format := parse(path, text, _Version).format) > FORMAT:
        raise InputError(
            f"{folder} is in project format {format}, and this release knows up to {FORMAT}; "
            "update napari-transgunet."
        )
    return text


def parse_manifest(folder: Path, text: bytes) -> Manifest:
    manifest = parse(folder / MANIFEST, text, Manifest)
    for items in (manifest.cases, manifest.labels):
        if len({item.id for item in items}) < len(items):
            raise damaged(folder / MANIFEST, "an id occurs twice")
    for case in manifest.cases:  # Else its mask would open empty, and the next save delete it.
        revisions = case.revisions
        is_whole = revisions.review and revisions.model_fields_set >= {*KINDS}
        if not is_whole and (case.summary.stage != "new" or revisions != Revisions()):
            raise damaged(folder / MANIFEST, f"case {case.id} has lost the numbers of its files")
    return manifest


def write_bytes(path: Path, *pieces: bytes) -> None:
    """Whole or not at all, and in place before this returns even if the power then fails."""
    if path.suffix == ".json" and _is_too_large(b"".join(pieces)):
        raise InputError(f"{path} would be too large to open again; remove cases or long notes.")
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def lock(folder: Path) -> BaseFileLock:
    """The right to write, which the system takes back when the process ends, however it does."""
    check_writable(folder)
    held = FileLock(inside(folder, LOCK), blocking=False, thread_local=False)
    try:
        held.acquire()
    except Timeout:
        raise ProjectBusy(f"{folder} is open in another window; close it there first.") from None
    except OSError as error:
        raise InputError(f"Cannot lock {folder} ({error.strerror}); move it elsewhere.") from error
    return held


def prune(folder: Path, case: Case) -> None:
    """Delete the files that a save has replaced. Any that are in use go with the next save."""
    current = {case_file(folder, case.id, kind, getattr(case.revisions, kind)) for kind in KINDS}
    home = inside(folder, "cases", case.id)
    remove_drafts(home)
    for path in home.glob("*"):
        if _REVISED.fullmatch(path.name) and path not in current:
            with suppress(OSError):
                path.unlink()


def remove_drafts(folder: Path) -> None:
    """What a killed save left behind."""
    for drafts in folder.glob(".draft-*"):
        if not drafts.is_symlink() and drafts.is_dir():  # Opening a pipe would never return.
            with suppress(RecursionError):
                shutil.rmtree(drafts, ignore_errors=True)


def check_empty(folder: Path) -> None:
    if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} holds other files; choose a new or empty folder.")
