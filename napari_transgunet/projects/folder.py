"""A project's files. Their names are made from checked ids and numbers, never read from JSON."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.files import atomic_write, check_writable
from napari_transgunet.projects.records import FORMAT, Case, Manifest

MANIFEST = "project.json"
LOCK = ".lock"
VOLUMES = ("mask", "edited", "original")

_MOST_JSON_BYTES = 64 << 20
_REVISED = re.compile(r"(mask|edited|original)\.\d+\.nii\.gz|review\.\d+\.json")

R = TypeVar("R", bound=BaseModel)


class ProjectBusy(InputError):
    """Another window is writing to the project."""


class _Version(BaseModel):
    format: int


def is_project(folder: str | Path) -> bool:
    return Path(folder, MANIFEST).is_file()


def inside(folder: Path, *parts: str) -> Path:
    """A path in the project that no link leads out of. `folder` is resolved already."""
    path = folder.joinpath(*parts)
    if not Path(os.path.realpath(path)).is_relative_to(folder):
        raise InputError(f"{path} is a link out of the project; put the real thing in its place.")
    return path


def case_file(folder: Path, id: str, kind: str, revision: int) -> Path:
    suffix = "nii.gz" if kind in VOLUMES else "json"
    return inside(folder, "cases", id, f"{kind}.{revision}.{suffix}")


def kept_scan_file(folder: Path, id: str) -> Path:
    return inside(folder, "cases", id, "scan.npy")


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} cannot be used ({cause}); restore it from a copy of the project.")


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_JSON_BYTES:
            raise damaged(path, "it is missing or far too large")
        return path.read_bytes()
    except OSError as error:
        raise damaged(path, str(error.strerror)) from error


def parse(path: Path, text: bytes, layout: type[R]) -> R:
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
    return manifest


def write_bytes(path: Path, *pieces: bytes) -> None:
    """Whole or not at all, and in place before this returns even if the power then fails."""
    if path.suffix == ".json" and sum(map(len, pieces)) > _MOST_JSON_BYTES:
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
    kinds = (*VOLUMES, "review")
    current = {case_file(folder, case.id, kind, getattr(case.revisions, kind)) for kind in kinds}
    home = inside(folder, "cases", case.id)
    remove_drafts(home)
    for path in home.glob("*"):
        if _REVISED.fullmatch(path.name) and path not in current:
            with suppress(OSError):
                path.unlink()


def remove_drafts(folder: Path) -> None:
    """What a killed save left behind."""
    for drafts in folder.glob(".draft-*"):
        shutil.rmtree(drafts, ignore_errors=True)


def check_empty(folder: Path) -> None:
    if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} holds other files; choose a new or empty folder.")
