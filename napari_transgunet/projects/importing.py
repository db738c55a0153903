"""Bringing existing masks into a project."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.projects import sources
from napari_transgunet.projects.changes import as_ids
from napari_transgunet.projects.folder import is_same_place
from napari_transgunet.projects.jobs import Progress
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.finding import existing, folded
from napari_transgunet.scans.kinds import is_hidden, suffix_of
from napari_transgunet.scans.labels import Label, Mask, ids_in
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.pairing import case_key
from napari_transgunet.scans.truth import ignored_id, names_for_masks

_ENDING = re.compile(r"[-_. ](mask|seg|segmentation|labels?|gt)$")


def import_mask(work: Work, path: str | Path) -> tuple[str, ...]:
    """Replace the mask, as one step to undo, and return what the user should know.

    It is closed to models, but is not truth until it is accepted. Labels are matched by name,
    from the file or a labels.json near it; one with no name keeps its id.
    """
    path = Path(path)
    mask = read_mask(path, work.scan)
    names = names_for_masks(path.parent)
    if (unknown := ignored_id(names)) and (mask.array == unknown).any():
        raise InputError(
            f"{path} marks voxels as unknown (id {unknown}), which an imported mask cannot; "
            "fine-tune on its folder instead."
        )
    labels = [
        label if label.is_named else Label.numbered(label.id, names.get(label.id))
        for label in mask.labels
        if label.id != unknown
    ]
    ids = ids_for_mask(work.project, Mask(mask.array, tuple(labels)))
    hold = [*ids.values()] or [label.id for label in work.project.labels]
    work.edit(lookup(ids)[mask.array], hold=hold)
    return mask.notes


def ids_for_mask(project: Project, mask: Mask) -> dict[int, int]:
    """From a mask's ids to the project's, which gains the labels that it lacks."""
    unnamed = {label.id for label in mask.labels if not label.is_named}
    project.name_ids(as_ids(np.array([id for id in ids_in(mask.array) if id in unnamed], int)))
    ids = project.adopt_labels([label for label in mask.labels if label.id not in unnamed], "")
    return ids | {label.id: label.id for label in project.labels if label.id in unnamed}


def import_masks(project: Project, folder: str | Path) -> Iterator[Progress]:
    """Give each case the file of its name, which may end in _mask or _seg. A case that holds a
    person's work is left alone, and so is any whose name is not unique."""
    folder = existing(folder)
    files = [path for path in sorted(folder.glob("*")) if suffix_of(path) and not is_hidden(path)]
    named = {case_key(path) for path in files}
    for case in project.cases:  # Masks beside their scans were listed as cases with them.
        name = folded(case.name)
        is_mask = _ENDING.search(name) and _ENDING.sub("", name) in named
        places = sources.places(project.folder, case.source) if is_mask else []
        if not case.content and any(
            is_same_place(x.parent.resolve(), folder.resolve()) for x in places
        ):
            project.remove(case.id)
    cases, masks = defaultdict(list), defaultdict(list)
    scans = {path.resolve() for path in project.scan_paths()}
    for case in project.cases:
        cases[folded(case.name)].append(case)
    for path in files:
        name = case_key(path)
        if path.resolve() not in scans:
            masks[name if name in cases else _ENDING.sub("", name)].append(path)
    if not masks:
        raise InputError(f"{folder} holds no masks; choose the folder that has the mask files.")
    for number, (name, paths) in enumerate(masks.items(), 1):
        done = number / len(masks)
        try:
            if len(paths) != 1 or len(cases[name]) != 1:
                raise InputError(
                    f"{paths[0]} does not pair with exactly one case by name; open its case and "
                    "import it there."
                )
            case = project.case(cases[name][0].id)
            if case.summary.is_reviewed:
                raise InputError(
                    f"{case.name} holds corrections, which are kept; open it to import there."
                )
            notes = import_mask(project.open(case.id), paths[0])
        except InputError as error:
            yield Progress(done, str(error))
            continue
        project.flush()
        yield Progress(done, note=f"{case.name}: {' '.join(notes)}" if notes else None)
