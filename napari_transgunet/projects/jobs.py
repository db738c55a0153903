"""Long work on many cases. Each is a generator: stop iterating to cancel."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from napari_transgunet.errors import InputError
from napari_transgunet.projects import home, sources
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

if TYPE_CHECKING:
    from napari_transgunet.models.model import Model


class Progress(NamedTuple):
    done: float
    """From 0 to 1."""
    problem: str | None = None
    """Why one case was left out. The others go on."""
    note: str | None = None
    """Something else that the user should see."""


def prepare(
    project: Project, id: str, model: Model | None, again: bool = False
) -> Generator[Progress, None, Work]:
    """Open a case and segment it if it is new, or `again`. Holding on to the returned `Work`
    keeps it loaded, so that `Project.open` returns it at once."""
    work = project.open(id)
    if model and (again or work.state.summary.awaits_model):
        project.ids_for(model.card)
        result = model.begin(work.scan)
        yield from map(Progress, result.fill())
        work.take(result)
        work.result = result
        for warning in result.warnings:
            yield Progress(1, note=f"{project.case(id).name}: {warning}")
    return work


def segment_all(
    project: Project, model: Model, ids: Sequence[str] | None = None, again: bool = False
) -> Iterator[Progress]:
    """The new cases or, `again`, all that are not accepted. It stops if saving fails."""
    project.ids_for(model.card)
    cases = project.cases if ids is None else map(project.case, ids)
    waiting = [case for case in cases if case.summary.stage != "accepted"]
    waiting = [case for case in waiting if again or case.summary.awaits_model]
    for number, case in enumerate(waiting):
        try:
            for step in prepare(project, case.id, model, again):
                yield step._replace(done=(number + step.done) / len(waiting))
        except InputError as error:
            yield Progress((number + 1) / len(waiting), str(error))
        project.flush()


def missing(project: Project) -> list[Case]:
    """The cases at whose path there is nothing."""
    with_files = (case for case in project.cases if case.source.path)
    return [case for case in with_files if not sources.places(project.folder, case.source)]


def relink(
    project: Project, folder: str | Path, ids: Sequence[str] | None = None
) -> Iterator[Progress]:
    """Look in a folder for the missing scans, or those of these cases, by their content.
    A case that was never opened holds no work, and goes by its name."""
    home.allow(Path(folder).absolute())
    lost = {case.id: case for case in (missing(project) if ids is None else map(project.case, ids))}
    by_name = defaultdict(list)
    for case in lost.values():
        by_name[case.name].append(case)
    paths = sorted(find_scans(folder), key=lambda path: scan_name(path) not in by_name)
    for number, path in enumerate(paths):
        for case in by_name[scan_name(path)]:
            if not case.content and case.id in lost:
                project.relink(lost.pop(case.id).id, path, case.source.options.model_dump())
        for scan in _scans_at(path, {}) if any(case.content for case in lost.values()) else ():
            content = sources.content_of(scan)
            for case in [case for case in lost.values() if sources.is_copy(case.content, content)]:
                project.relink(lost.pop(case.id).id, path, scan.options)
        yield Progress((number + 1) / len(paths))
    for case in lost.values():
        yield Progress(1, f"The scan {case.name} is not in {folder}; try another folder.")


def _scans_at(path: Path, options: dict[str, Any]) -> Iterator[Scan]:
    try:
        yield read_scan(path, **options)
    except ChoiceNeeded as need:
        for choice in need.choices:
            yield from _scans_at(path, options | choice.options)
    except InputError:
        return  # What cannot be read is not the scan that is sought.
