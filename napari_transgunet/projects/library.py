"""The default project of each model, and finding the projects that hold work on a scan."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import BaseFileLock

from napari_transgunet.errors import InputError
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from napari_transgunet.projects.folder import ProjectBusy, is_project, lock
from napari_transgunet.projects.home import default_projects, is_default, recent_projects, remember
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


class LabelSet(NamedTuple):
    """Stands in for a model's card where a mask came from a file."""

    name: str
    labels: Sequence[Label]


def open_project(folder: str | Path, create: bool = False) -> Project:
    """Open it for writing, and remember it so that `find_work` looks there."""
    project = Project(folder, create=create)
    project.is_default = is_default(project.folder)
    remember(project.folder)
    return project


def is_default_of(project: Project, card: Card | LabelSet | None) -> bool:
    return project.is_default and project.folder.name.rpartition("-")[0] == _default_name(card)


def _default_name(card: Card | LabelSet | None) -> str:
    """Of the default project's folder, but for its number."""
    if card is None:
        return "no-model"
    if getattr(card, "lineage", None):  # A version goes on in the project that it came from.
        for path in default_projects().glob("*/models/*/card.json"):
            with suppress(InputError):
                if read_card(path.parent) == card:
                    return path.parents[2].name.rpartition("-")[0]
    labels = repr([card.name, *((label.id, label.name) for label in card.labels)])
    digest = hashlib.sha256(labels.encode()).hexdigest()[:8]
    return f"{re.sub('[^a-z0-9]+', '-', card.name.lower())[:40]}-{digest}"


def default_project(card: Card | LabelSet | None) -> Project:
    """Where edits go while no project is open. A second window gets one of its own, and a new
    one takes no room on disk before it has a case."""
    name = _default_name(card)
    for folder in _numbered(name):
        with suppress(InputError):  # One that is busy, damaged or newer is left as it is.
            if is_project(folder):
                project = open_project(folder)
            else:
                project = Project(folder, claim=partial(_claim, name))
            break
    project.is_default = True
    if card:
        project.adopt_labels(card.labels, card.name)
    return project


def default_model(card: Card | None) -> str | None:
    """The current model of this one's default project, if a version was ever fine-tuned there."""
    folder = next(_numbered(_default_name(card)))
    with suppress(InputError):
        if (folder / "models").is_dir():
            return versions.current(Project(folder, read_only=True))
    return None


def title_of(folder: Path) -> str:
    """What a project is called in the dock."""
    default = re.fullmatch(r"(.*?)(-[0-9a-f]{8})?-(\d+)", folder.name)
    if not default or not is_default(folder):
        return folder.name
    name = "new task" if default[1] == "no-model" else default[1]
    return f"{name} (default{'' if default[3] == '1' else ' ' + default[3]})"


def find_work(scan: Scan, held: Sequence[Project] = ()) -> list[Path]:
    """The projects in which a person has worked on this scan, wherever it now lies, the latest
    work first. Those that are `held` open are asked, and the other recent ones read."""
    times = {project.folder: project.worked_at(scan) for project in held}
    for folder in recent_projects():
        with suppress(InputError):  # Opening it will say what is wrong with it.
            if folder not in times:
                times[folder] = Project(folder, read_only=True).worked_at(scan)
    return sorted(filter(times.get, times), key=lambda folder: -times[folder])


def _numbered(name: str) -> Iterator[Path]:
    return ((default_projects() / f"{name}-{number}").resolve() for number in count(1))


def _claim(name: str) -> tuple[Path, BaseFileLock]:
    folders = _numbered(name)
    while True:
        if is_project(folder := next(folders)):
            continue
        with suppress(ProjectBusy):
            held = lock(folder)
            if not is_project(folder):
                remember(folder)
                return folder, held
            held.release()
