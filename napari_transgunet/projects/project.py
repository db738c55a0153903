"""A project, and the opening of its cases."""

import getpass
import math
from collections.abc import Container
from functools import cached_property, partial
from typing import Any

from napari_transgunet.errors import InputError
from napari_transgunet.projects import sources
from napari_transgunet.projects.folder import case_file
from napari_transgunet.projects.labelled import Labelled
from napari_transgunet.projects.listed import Listed
from napari_transgunet.projects.records import Case, Source, new_key
from napari_transgunet.projects.state import State
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.scan import Scan


class Project(Listed, Labelled):
    """A list of cases with one set of labels, which saves itself.

    It may be used from several threads. One window writes; any number may read meanwhile.
    Opening a case reads and hashes its scan, so keep that off the interface's thread.
    """

    @cached_property
    def reviewer(self) -> str:
        """Who accepts: the login name, until another is assigned."""
        try:
            return getpass.getuser()
        except OSError:  # As in a container, whose user has no name.
            return "unknown"

    def open(self, id: str) -> Work:
        """Raises `ScanMissing`, or `ChoiceNeeded` where the path holds several scans."""
        if work := self._open.get(id):
            return work
        case = self.case(id)
        return self._begin(case, *sources.read_case(self.folder, case))

    def work_on(self, scan: Scan, skip: Container[str] = ()) -> Work:
        """This scan's earlier work, but for the cases to `skip`; or a new case, which is listed
        at its first change."""
        cases = self.cases_of(scan)
        case = next((case for case in cases if case.id not in skip), None)
        if case and (work := self._open.get(case.id)):
            return work
        if not scan.files:
            scan = sources.own_copy(scan)
        source = sources.source_of(self.folder, scan)
        if case is None:
            patient = cases[0].group if cases else None
            case = Case(id=new_key(), name=scan.name, source=source, patient=patient)
        if not source.path or sources.places(self.folder, case.source):
            source = case.source
        return self._begin(case, scan, source)

    def cases_of(self, scan: Scan) -> list[Case]:
        """Those with this content, or at its path and never opened; any with a mask first."""
        keys = sources.keys(sources.source_of(self.folder, scan))
        known = [*self.cases, *(work.opened_as for work in self._works() if work.id not in self)]
        known = [x for x in known if not x.content or x.content.shape == scan.geometry.shape]
        content = partial(sources.content_of, scan)  # slow, and most often not needed
        here = [case for case in known if sources.keys(case.source) & keys]
        fitting = [x for x in here if not x.content or sources.is_same(x.content, content())]
        fitting += [x for x in known if x.content and sources.is_copy(x.content, content())]
        unique = {case.id: case for case in fitting}.values()
        return sorted(unique, key=lambda x: (not x.summary.is_reviewed, x.summary.stage == "new"))

    def worked_at(self, scan: Scan) -> float:
        """When a person's work on this scan was last saved, in seconds; 0 if there is none."""
        latest = 0.0
        for case in self.cases_of(scan):
            if case.summary.is_reviewed:
                path = case_file(self.folder, case.id, "review", case.revisions.review)
                try:
                    saved = math.inf if case.id in self._store.unsaved else path.stat().st_mtime
                except OSError:
                    saved = math.inf  # A save is replacing it.
                latest = max(latest, saved)
        return latest

    def is_scan_of(self, id: str, scan: Scan) -> bool:
        return sources.is_same(self.case(id).content, sources.content_of(scan))

    def _begin(self, case: Case, scan: Scan, source: Source) -> Work:
        found: dict[str, Any] = {"source": source}
        if not case.content:
            patient = case.patient or sources.patient_key(
                self.settings.salt, sources.patient_of(scan)
            )
            found |= {"content": sources.content_of(scan), "patient": patient}
        while True:
            case = self._store.cases.get(case.id, case)
            try:
                state = State(self.folder, case, scan)
                begun: Work | InputError = Work(self, case.but(**found), state)
            except InputError as error:
                begun = error
                if self.read_only:
                    self._store.read()
            with self._store.guard:
                if work := self._open.get(case.id):
                    return work
                # A save by another thread or process may have replaced the files meanwhile.
                if self._store.cases.get(case.id, case).revisions != case.revisions:
                    continue
                if isinstance(begun, InputError):
                    raise begun
                work = self._open[case.id] = begun
                if case.id in self and work.opened_as != case:
                    self._store.update(case.id, **found)
                    if not self.read_only:
                        self._autosave.ask()
                return work
