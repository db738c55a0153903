"""What every kind of export does alike."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.tables import csv_text
from napari_transgunet.projects.folder import write_bytes
from napari_transgunet.projects.jobs import Progress
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.work import Work


def each_case(
    project: Project, cases: Sequence[Case], write: Callable[[Case, Work], str | None]
) -> Iterator[Progress]:
    """A case that cannot be exported is left out. A disk that fails ends the export, before the
    tables of an earlier one are replaced by emptier ones."""
    for number, case in enumerate(cases, 1):
        work = None
        try:
            work = project.open(case.id)
            step = Progress(number / len(cases), note=write(project.case(case.id), work))
        except InputError as error:
            if work and isinstance(error.__cause__, OSError):
                raise
            step = Progress(number / len(cases), str(error))
        yield step


def provenance(case: Case) -> dict[str, Any]:
    summary = case.summary
    return {
        "state": case.state,
        "models": [{"name": model.name, "version": model.version} for model in summary.models],
        "accepted_at": summary.accepted_at and summary.accepted_at.isoformat(),
    }


def write_csv(path: Path, columns: Sequence[str], lines: list[dict[str, object]]) -> None:
    # Without the byte order mark, Excel garbles every letter outside ASCII.
    write_bytes(path, csv_text(columns, lines).encode("utf-8-sig"))


def write_json(path: Path, content: object) -> None:
    write_bytes(path, json.dumps(content, indent=1).encode())
