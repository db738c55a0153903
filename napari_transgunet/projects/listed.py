"""A project's list of cases, and what is noted of each without opening its scan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_transgunet.errors import InputError
from napari_transgunet.projects import sources
from napari_transgunet.projects.records import Case, new_key
from napari_transgunet.projects.saved import Saved
from napari_transgunet.scans.blanking import Blank
from napari_transgunet.scans.finding import find_scans, scan_name


class Listed(Saved):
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

    def scan_paths(self) -> list[Path]:
        """Where the cases' scans are now. Use no path of `Case.source` without this check."""
        return [path for case in self.cases for path in sources.places(self.folder, case.source)]

    def add(self, path: str | Path, options: dict[str, Any] | None = None) -> list[Case]:
        """List the scans at this path without reading them. Returns those that are new."""
        self.check_writable()
        paths = [Path(path)] if options else find_scans(path)
        found = [(scan_name(p), sources.source_at(self.folder, p, options)) for p in paths]
        with self._store.guard:
            listed = {
                key for case in self._store.cases.values() for key in sources.keys(case.source)
            }
            new = [
                Case(id=new_key(), name=name, source=source)
                for name, source in found
                if not sources.keys(source) & listed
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
        if (path := next(iter(sources.places(self.folder, case.source)), None)) is None:
            raise sources.missing(self.folder, case)
        chosen: list[Case] = []
        for choice in choices:
            options = case.source.options.model_dump() | choice  # a series, then its time point
            source = sources.source_at(self.folder, path, options)
            if listed := [x for x in self.cases if sources.keys(x.source) & sources.keys(source)]:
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

    def relink(self, id: str, path: str | Path, options: dict[str, Any] | None = None) -> None:
        """Point a case at another path, if that holds the same scan."""
        source = sources.source_at(self.folder, path, options)
        if (case := self.case(id)).content:
            sources.read_case(self.folder, case.but(source=source))
        self._update(id, source=source)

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

    def _update(self, id: str, **fields: object) -> None:
        self.check_writable()
        self.case(id)
        with self._store.guard:
            if id not in self:
                self._store.mark(self._open[id])
            self._store.update(id, **fields)
        self._autosave.ask()
