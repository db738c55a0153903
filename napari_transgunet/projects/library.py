"""The projects that this user has opened, and the default one for each model."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from napari_transgunet.errors import InputError
from napari_transgunet.projects.folder import ProjectBusy, is_project, write_bytes
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


def open_project(folder: str | Path, create: bool = False) -> Project:
    """Open it for writing, and remember it so that `find_work` looks there."""
    project = Project(folder, create=create)
    remember(project)
    return project


def remember(project: Project) -> None:
    place = os.fsencode(project.folder)
    with suppress(InputError):  # A full home folder must not keep a project elsewhere shut.
        write_bytes(_home() / "recent" / hashlib.sha256(place).hexdigest()[:16], place)


def default_project(card: "Card | None") -> Project:
    """Where edits go while no project is open. A second window gets one of its own."""
    name = "no-model"
    if card:
        labels = repr([card.name, *((label.id, label.name) for label in card.labels)])
        digest = hashlib.sha256(labels.encode()).hexdigest()[:8]
        name = f"{re.sub('[^a-z0-9]+', '-', card.name.lower())[:40]}-{digest}"
    numbers = count(1)
    while True:
        with suppress(ProjectBusy):
            project = open_project(_home() / "projects" / f"{name}-{next(numbers)}", create=True)
            if card:
                project.adopt_labels(card.labels, card.name)
            return project


def recent_projects() -> list[Path]:
    """Those that still exist, the last opened first."""
    notes = sorted((_home() / "recent").glob("[0-9a-f]*"), key=lambda path: -path.stat().st_mtime)
    folders = [Path(os.fsdecode(note.read_bytes())) for note in notes]
    return list(filter(is_project, folders))


def find_work(scan: Scan) -> Iterator[Path]:
    """The recent projects in which a person has worked on this scan, wherever it now lies."""
    for folder in recent_projects():
        try:
            case = Project(folder, read_only=True).case_of(scan)
        except InputError:
            continue  # Opening it will say what is wrong with it.
        if case and case.summary.stage in ("edited", "accepted"):
            yield folder


def _home() -> Path:
    return user_data_path("napari-transgunet", appauthor=False)
