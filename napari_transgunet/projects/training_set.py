"""A project's accepted work under pseudonyms, laid out for a trainer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.files import check_writable
from napari_transgunet.projects import sources
from napari_transgunet.projects.folder import check_empty, inside
from napari_transgunet.projects.jobs import Progress
from napari_transgunet.projects.outputs import each_case, provenance, write_csv, write_json
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.truth import fits_png, truth_of, with_ignored, write_image
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.blanking import ultrasound_regions
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.truth import IGNORE
from napari_transgunet.scans.writing import write_mask


def trainable(cases: Sequence[Case]) -> list[Case]:
    """Those that hold truth and are not flagged."""
    return [case for case in cases if case.summary.accepted_slices and not case.flagged]


def write_training_set(
    project: Project, cases: list[Case], out: Path, nnunet: bool
) -> Iterator[Progress]:
    flagged = [case for case in cases if case.flagged and case.summary.accepted_slices]
    if not (cases := trainable(cases)):
        raise InputError("Nothing is accepted in a case that is not flagged; accept some first.")
    check_empty(out)  # An earlier export could hold what has since been taken back.
    check_writable(out)
    labels = [_for_training(label.plain) for label in project.labels]
    contents = [case.content for case in cases if case.content]
    all_png = all(map(fits_png, contents))
    all_colour = all_png and any(content.is_rgb for content in contents)
    records: dict[str, dict[str, Any]] = {}

    def write(case: Case, work: Work) -> str | None:
        truth, name = truth_of(work), case.pseudonym
        scan, known = truth.scan, truth.known[:, : len(labels)]
        is_png = all_png if nnunet else fits_png(sources.content_of(work.scan))
        suffix = ".png" if is_png else ".nii.gz"
        if nnunet:
            write_image(scan, out / "imagesTr" / f"{name}_0000{suffix}", all_colour)
            mask, path = Mask.of(with_ignored(truth, labels)), out / "labelsTr" / (name + suffix)
        else:
            write_image(scan, out / "images" / (name + suffix), scan.is_rgb)
            mask, path = Mask(truth.ids, tuple(labels)), out / "masks" / (name + suffix)
            if not known.all():  # Before the mask, which without it would be all truth.
                slices = {x.id: np.flatnonzero(known[:, i]).tolist() for i, x in enumerate(labels)}
                write_json(out / "masks" / f"{name}.json", slices)
        write_mask(mask, scan, path)
        records[name] = provenance(case) | {"patient": case.group, "axes": truth.axes}
        return _caveats(case, work, bool(project.blanks_for(case.id)))

    if not project.read_only:
        project.flush()
    for case in flagged:
        yield Progress(0, note=f"{case.name} is flagged, so it is left out.")
    if not nnunet:
        write_json(out / "labels.json", {label.id: label.name for label in labels})
    yield from each_case(project, cases, write)
    write_json(out / "provenance.json", records)
    if nnunet:
        numbers = {label.name: number for number, label in enumerate(labels, 1)}
        description = {
            "channel_names": dict(enumerate("RGB" if all_colour else ["image"])),
            "labels": {"background": 0, **numbers, IGNORE: len(labels) + 1},
            "numTraining": len(records),
            "file_ending": ".png" if all_png else ".nii.gz",
        }
        write_json(out / "dataset.json", description)
    try:
        _write_key(project)
    except InputError:
        yield Progress(1, note="key.csv could not be written; project.json holds the same key.")


def _write_key(project: Project) -> None:
    columns = ("pseudonym", "case", "scan")
    rows = [(case.pseudonym, case.name, case.source.path) for case in project.cases if case.content]
    lines = [dict[str, object](zip(columns, row, strict=True)) for row in rows]
    write_csv(inside(project.folder, "key.csv"), columns, lines)


def _caveats(case: Case, work: Work, has_blanks: bool) -> str | None:
    scan, notes = work.scan, []
    if scan.modality == "US" and not has_blanks and not all(ultrasound_regions(scan) or [[]]):
        notes.append("It marks no ultrasound region, so check it for burnt-in names.")
    if scan.geometry.is_placed and scan.geometry.affine is None:
        notes.append("Its uneven gaps are written as their mean, in the image and the mask alike.")
    return f"{case.name}: {' '.join(notes)}" if notes else None


def _for_training(label: Label) -> Label:
    """Renamed if its name means something else to a trainer."""
    is_special = label.name in ("background", IGNORE) or label.name.isdigit()
    return Label(label.id, f"{label.name} (label)", label.colour) if is_special else label
