"""Writing a project's masks, measurements or training set to a folder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.files import check_writable
from napari_transgunet.measuring.sizes import Measurer, Size, lesions
from napari_transgunet.projects import sources
from napari_transgunet.projects.folder import is_same_place, is_within
from napari_transgunet.projects.jobs import Progress
from napari_transgunet.projects.outputs import each_case, provenance, write_csv, write_json
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.training_set import write_training_set
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.finding import folded, output_names
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.writing import FORMATS, default_format, mask_path, write_mask

EXPORTS = {
    **{name: f"Masks as {format.title}" for name, format in FORMATS.items()},
    "csv": "Measurements only",
    "training": "Training set (images and masks)",
    "nnunet": "Training set (nnU-Net)",
}

_COLUMNS = (
    *("case", "state", "label", "name", "lesion", "voxels", "size", "size_unit"),
    *("longest_diameter", "longest_diameter_3d", "length_unit", "mean_intensity"),
)
_RESERVED = re.compile(r"(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 230
"""In bytes, of which a file system allows 255 with the number and the suffix."""


def export(
    project: Project,
    out: str | Path,
    format: str | None = None,
    ids: Sequence[str] | None = None,
    accepted_only: bool = False,
) -> Iterator[Progress]:
    """`format` is a key of EXPORTS; with none, each mask gets the one that suits its scan."""
    out, format = Path(out).resolve(), format and format.lower()
    if format not in (None, *EXPORTS):
        raise InputError(f"There is no format {format!r}; choose from {', '.join(EXPORTS)}.")
    if is_same_place(out, project.folder) or is_within(out, project.folder / "cases"):
        raise InputError(f"{out} holds the project's own files; choose another folder.")
    cases = project.cases if ids is None else list(map(project.case, ids))
    cases = [case for case in cases if case.summary.stage != "new"]
    if accepted_only:
        cases = [case for case in cases if case.state == "accepted"]
    if format in ("training", "nnunet"):
        return write_training_set(project, cases, out, format == "nnunet")
    if not cases:
        raise InputError("The project has no such masks yet; segment or accept a case first.")
    check_writable(out)
    return _results(project, cases, out, format)


def _results(
    project: Project, cases: list[Case], out: Path, format: str | None
) -> Iterator[Progress]:
    every = project.cases + [case for case in cases if case.id not in project]
    stems = output_names(f"{_file_name(case.name)}.png" for case in every)
    names = dict(zip((case.id for case in every), stems, strict=True))
    scans = defaultdict(list)
    for place in (path for case in every for path in sources.places(project.folder, case.source)):
        for spelling in {place, place.resolve()}:
            scans[folded(spelling.name)].append(spelling)
    lines: list[dict[str, object]] = []
    records = {}

    def write(case: Case, work: Work) -> None:
        with work.state.lock:
            ids, stamps = work.mask.copy(), work.state.acceptance.standing()
        sizes = Measurer(work.scan, ids).sizes()
        labels, name = [label.plain for label in project.labels], names[case.id]
        if format != "csv":
            chosen = format or default_format(work.scan)
            path = mask_path(out, name, chosen)
            if any(is_same_place(path, scan) for scan in scans[folded(path.name)]):
                raise InputError(f"{path} is one of the scans; choose another folder.")
            write_mask(Mask(ids, tuple(labels)), work.scan, path, chosen)
            by = sorted({accepted.by for accepted in stamps})
            records[path.name] = provenance(case) | {"accepted_by": by}
        for label in labels:
            about = {"case": name, "state": case.state, "label": label.id, "name": label.name}
            lines.append(about | {"lesion": "all"} | _cells(sizes.get(label.id)))
            for number, size in enumerate(lesions(work.scan, ids, label.id), 1):
                lines.append(about | {"lesion": number} | _cells(size))

    yield from each_case(project, cases, write)
    write_csv(out / "measurements.csv", _COLUMNS, lines)
    if records:
        write_json(out / "provenance.json", records)


def _cells(size: Size | None) -> dict[str, object]:
    if size is None:
        return {"voxels": 0, "size": 0}
    values = (size.voxels, size.amount, size.unit, size.diameter, size.diameter_3d)
    cells = zip(_COLUMNS[5:], (*values, size.length_unit, size.mean), strict=True)
    return {key: float(f"{x:.6g}") if isinstance(x, float) else x for key, x in cells}


def _file_name(name: str) -> str:
    """A case's name may come from anywhere, and must not lead out of the folder."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).strip(". ")[:150]
    safe = safe.encode()[:_LONGEST_NAME].decode(errors="ignore") or "scan"
    return f"_{safe}" if _RESERVED.fullmatch(safe) else safe
