"""The projects that one window holds open, and which of them a scan's work belongs in."""

from collections.abc import Collection, Container
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from napari_transgunet.errors import InputError
from napari_transgunet.projects import labelling, library
from napari_transgunet.projects.folder import is_same_place
from napari_transgunet.projects.library import LabelSet
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


class Desk:
    """It may be used from several threads."""

    def __init__(self) -> None:
        self.chosen: Project | None = None
        """The project that the user opened, or is working through."""
        self.held: tuple[Project, ...] = ()
        self._lock = RLock()
        self._is_shut = False
        self._reviewer: str | None = None

    @property
    def problems(self) -> list[Project]:
        """Those that cannot be saved."""
        return [project for project in self.held if project.problem]

    @property
    def own(self) -> Project | None:
        """The chosen project, unless it is a default one. It takes every new mask."""
        return self.chosen if self.chosen and not self.chosen.is_default else None

    def open(self, folder: Path, create: bool = False) -> Project:
        with self._lock:
            same = (x for x in self.held if is_same_place(x.folder, folder.resolve()))
            return next(same, None) or self._hold(library.open_project(folder, create))

    def default(self, card: Card | LabelSet | None) -> Project:
        with self._lock:
            same = (project for project in self.held if library.is_default_of(project, card))
            return next(same, None) or self._hold(library.default_project(card))

    def home(self, scan: Scan, card: Card | LabelSet | None) -> Project:
        """Where a new mask of this scan goes."""
        try:
            return self._with_work(scan) or self.default(card)
        except InputError:  # Opening the scan has said why its earlier work is out of reach.
            return self.default(card)

    def work_on(self, scan: Scan, card: Card, skip: Container[str] = ()) -> Work:
        return self.home(scan, card).work_on(scan, skip)

    def instead_of(self, works: Collection[Work], scan: Scan, card: Card) -> Work | None:
        """A fresh start in this model's default project, where the works are only another
        model's untouched try, whose project must not gain this one's labels."""
        is_try = all(work.project.is_default and work.id not in work.project for work in works)
        if is_try and any(
            len(labelling.matched(work.project.labels, card.labels, card.name)) < len(card.labels)
            for work in works
        ):
            return self.default(card).work_on(scan)
        return None

    def earlier(self, scan: Scan, skip: Container[str] = ()) -> list[Work]:
        """The masks that are stored for this scan."""
        project = self._with_work(scan)
        cases = project.cases_of(scan) if project else []
        works: list[Work] = []
        for case in cases:
            if (
                project
                and case.id in project
                and case.summary.stage != "new"
                and case.id not in skip
            ):
                works.append(project.work_on(scan, {other.id for other in cases} - {case.id}))
        if not cases and self.own and (others := library.find_work(scan, self.held)):
            raise InputError(
                f"They are in the project {library.title_of(others[0])}; close this project to "
                "see them."
            )
        return works

    def sign(self, reviewer: str) -> None:
        """Record this name with what is accepted from now on, in any project."""
        self._reviewer = reviewer
        for project in self.held:
            project.reviewer = reviewer

    def flush(self) -> None:
        for project in self.held:
            project.flush()

    def keep_only(self, chosen: Project | None, discard: bool = False) -> None:
        """Save and close the others. One that cannot be saved raises, and stays open."""
        with self._lock:
            for project in [project for project in self.held if project is not chosen]:
                project.close(discard)
                self.held = tuple(other for other in self.held if other is not project)
            self.chosen = chosen

    def shut(self, discard: bool = False) -> None:
        """For good, so that a worker that is still running cannot lock a project again."""
        with self._lock:
            self._is_shut = True
            self.keep_only(None, discard)

    def _with_work(self, scan: Scan) -> Project | None:
        if self.own:
            return self.own
        if folders := library.find_work(scan, self.held):
            return self.open(folders[0])
        return self.chosen if self.chosen and self.chosen.cases_of(scan) else None

    def _hold(self, project: Project) -> Project:
        if self._is_shut:
            project.close()
            raise InputError("The window is closed; open it again.")
        if self._reviewer:
            project.reviewer = self._reviewer
        self.held = (*self.held, project)
        return project
