"""A worklist of cases with one set of labels, which saves itself."""

import atexit
import getpass
import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from napari_transgunet.errors import InputError
from napari_transgunet.projects import labelling, sources
from napari_transgunet.projects.folder import case_file
from napari_transgunet.projects.records import (
    Case,
    Options,
    ProjectLabel,
    Settings,
    Source,
    new_key,
)
from napari_transgunet.projects.saving import Autosave
from napari_transgunet.projects.state import State
from napari_transgunet.projects.store import Claim, Store
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.blanking import Blank
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


class Project:
    """It may be used from several threads. One window writes; any number may read meanwhile."""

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

    @cached_property
    def reviewer(self) -> str:
        """Who accepts: the login name, until another is assigned."""
        return getpass.getuser()

    # Saving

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

    def changed(self, work: Work) -> None:
        if work.id in self or not self.is_default or work.state.summary.is_reviewed:
            self._store.mark(work)
            self._autosave.ask()

    # The worklist

    @property
    def cases(self) -> list[Case]:
        """In the order in which they were added."""
        with self._store.guard:
            cases, unsaved = list(self._store.cases.values()), set(self._store.unsaved)
        return [self.case(case.id) if case.id in unsaved else case for case in cases]

    def case(self, id: str) -> Case:
        with self._store.guard:
            work = self._open.get(id)
            case = self._store.cases.get(id, work.opened_as if work else None)
            is_unsaved = id in self._store.unsaved or id not in self
        if case is None:
            raise InputError(f"The project has no case {id}; choose one from its worklist.")
        return case.but(summary=work.state.summary) if work and is_unsaved else case

    def add(self, path: str | Path, options: dict[str, Any] | None = None) -> list[Case]:
        """List the scans at this path without reading them. Returns those that are new."""
        self.check_writable()
        paths = [Path(path)] if options else find_scans(path)
        found = [(scan_name(p), sources.source_at(self.folder, p, options)) for p in paths]
        with self._store.guard:
            listed = {key for case in self._store.cases.values() for key in _keys(case.source)}
            new = [
                Case(id=new_key(), name=name, source=source)
                for name, source in found
                if not _keys(source) & listed
            ]
            self._store.cases |= {case.id: case for case in new}
        self._autosave.ask()
        return new

    def choose(self, id: str, choices: Sequence[dict[str, Any]]) -> list[Case]:
        """Answer `ChoiceNeeded` with the options of one or more choices; each becomes a case,
        unless it is one already. Returns them all."""
        case = self.case(id)
        if case.content or not choices:
            raise InputError(f"{case.name} needs no choice, or none was made; open it instead.")
        path = next(iter(sources.places(self.folder, case.source)), Path(case.source.path or ""))
        chosen: list[Case] = []
        for choice in choices:
            options = case.source.options.model_dump() | choice  # a series, then its time point
            source = sources.source_at(self.folder, path, options)
            if listed := [x for x in self.cases if _keys(x.source) & _keys(source)]:
                chosen.append(listed[0])
            elif any(x.id == id for x in chosen):
                chosen += self.add(path, options)
            else:
                self._update(id, source=source)
                chosen.append(self.case(id))
        if all(x.id != id for x in chosen):
            self.remove(id)
        return chosen

    def remove(self, id: str) -> None:
        """Take a case that holds no person's work off the list."""
        self.check_writable()
        with self._autosave.saving:
            case = self.case(id)
            with self._store.guard:
                if case.summary.is_reviewed or id in self._open:
                    raise InputError(f"{case.name} is open or holds corrections; flag it instead.")
                del self._store.cases[id]
        self._autosave.ask()

    def set_note(self, id: str, note: str) -> None:
        self._update(id, note=note)

    def set_flag(self, id: str, flagged: bool) -> None:
        self._update(id, flagged=flagged)

    def set_patient(self, id: str, identifier: str) -> None:
        """Group cases that no DICOM header groups. The identifier itself is not kept."""
        self._update(id, patient=sources.patient_key(self.settings.salt, identifier))

    def set_blanks(self, blanks: Sequence[Blank], id: str | None = None) -> None:
        """The areas to hide in exports, of one case or of all."""
        if id is None:
            self._configure(blanks=lambda: blanks)
        else:
            self._update(id, blanks=blanks)

    def blanks_for(self, id: str) -> tuple[Blank, ...]:
        """Also those drawn on the scan's other cases, whose images show the same name."""
        drawn = (blank for case in self.blanked_with(id) for blank in case.blanks)
        return tuple(dict.fromkeys((*self.settings.blanks, *drawn)))

    def blanked_with(self, id: str) -> list[Case]:
        """The cases with areas of their own that are this scan, or another time point of it."""
        case = self.case(id)
        with self._store.guard:
            others = [other for other in self._store.cases.values() if other.blanks]
        return [other for other in others if sources.are_one_scan(case, other)]

    def set_model(self, name_or_folder: str | None) -> None:
        self._configure(model=lambda: name_or_folder)

    # Opening cases. Both ways read and hash, so keep them off the interface's thread.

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
        keys = _keys(sources.source_of(self.folder, scan))
        known = [*self.cases, *(work.opened_as for work in self._works() if work.id not in self)]
        known = [x for x in known if not x.content or x.content.shape == scan.geometry.shape]
        content = partial(sources.content_of, scan)  # slow, and most often not needed
        here = [case for case in known if _keys(case.source) & keys]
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

    def relink(self, id: str, path: str | Path, options: dict[str, Any] | None = None) -> None:
        """Point a case at another path, if that holds the same scan."""
        source = sources.source_at(self.folder, path, options)
        if (case := self.case(id)).content:
            sources.read_case(self.folder, case.but(source=source))
        self._update(id, source=source)

    # Labels

    @property
    def labels(self) -> tuple[ProjectLabel, ...]:
        return self.settings.labels

    def label(self, id: int) -> ProjectLabel:
        return labelling.find(self.labels, id)

    def add_label(self, name: str | None = None, colour: str | None = None) -> ProjectLabel:
        with self._store.guard:
            self._configure(labels=lambda: labelling.added(self.labels, name, colour))
            return self.labels[-1]

    def change_label(self, id: int, /, **fields: str | bool) -> None:
        """Any of `name`, `colour`, `hidden` and `locked`."""
        if odd := fields.keys() - {"name", "colour", "hidden", "locked"}:
            raise TypeError(f"A label's {odd.pop()} cannot be changed.")
        self._configure(labels=lambda: labelling.changed(self.labels, id, **fields))

    def name_ids(self, ids: Iterable[int]) -> None:
        """Give a label to each id that lacks one."""
        with self._store.guard:
            for id in sorted({*map(int, ids)} - {0, *(label.id for label in self.labels)}):
                self._configure(labels=partial(labelling.added, self.labels, None, None, id))

    def ids_for(self, card: "Card") -> dict[int, int]:
        """From a model's ids to the project's, by name. Raises `LabelsDiffer` for any it lacks,
        except that a project with no labels takes the model's."""
        with self._store.guard:
            ids = labelling.matched(self.labels, card.labels, card.name)
            if self.labels and (missing := [x for x in card.labels if x.id not in ids]):
                raise labelling.LabelsDiffer(card.name, missing)
            return self.adopt_labels(card.labels, card.name)

    def adopt_labels(
        self, labels: Sequence[Label], owner: str, same: Mapping[int, int] | None = None
    ) -> dict[int, int]:
        """Add the labels of the model named `owner`, under free ids. `same` maps those of its
        ids that mean a label which the project has. Returns what `ids_for` will."""
        self._configure(labels=lambda: labelling.adopted(self.labels, labels, owner, same or {}))
        return labelling.matched(self.labels, labels, owner)

    def _works(self) -> list[Work]:
        with self._store.guard:
            return list(self._open.values())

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

    def _update(self, id: str, **fields: object) -> None:
        self.check_writable()
        self.case(id)
        with self._store.guard:
            if id not in self:
                self._store.mark(self._open[id])
            self._store.update(id, **fields)
        self._autosave.ask()

    def _configure(self, **fields: Callable[[], object]) -> None:
        """The values are worked out under the guard, so that no change is lost to another."""
        self.check_writable()
        with self._store.guard:
            settings = self.settings.but(**{name: value() for name, value in fields.items()})
            if settings != self.settings:
                self._store.settings = settings
                self._autosave.ask()


def _keys(source: Source) -> set[tuple[str, Options]]:
    return {(path, source.options) for path in (source.path, source.relative) if path}
