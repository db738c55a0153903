"""The accepted work in a project or a folder, whose cases are read when they are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter

from napari_transgunet.errors import InputError
from napari_transgunet.models.card import MAX_LABELS, Card
from napari_transgunet.projects import labelling, sources, versions
from napari_transgunet.projects.folder import is_project
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.training_set import trainable
from napari_transgunet.projects.truth import truth_of
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.truth import read_json
from napari_transgunet.trainer.examples import Example, find_labels, own_splits, readers, teller
from napari_transgunet.trainer.recipe import Source

_KEPT_BYTES = 800 << 20


@dataclass(frozen=True, eq=False)
class Entry:
    mark: str
    """As `lineage.Mark`."""
    patient: str
    read: Callable[[], Example]
    known: np.ndarray
    """(labels,): which are truth on any slice."""
    modality: str | None
    is_marked: bool
    is_loaded: bool
    is_set_aside: bool
    """Whether the data themselves hold it out."""
    is_corrected: bool = True
    """False where it is known to have been accepted as a model drew it."""


@dataclass(frozen=True)
class Study:
    labels: tuple[Label, ...]
    entries: Sequence[Entry]
    project: Project | None = None

    def matches(self, card: Card) -> dict[int, int]:
        """From a model's ids to those of the same structures here: by name; else as the only
        label of both, unless both name and id differ; else by id where a label has no name."""
        mine = labelling.adopted((), self.labels, "", {})
        found = labelling.matched(
            self.project.labels if self.project else mine, card.labels, card.name
        )
        if not found and len(self.labels) == len(card.labels) == 1:
            (ours,), (theirs,) = self.labels, card.labels
            if ours.id == theirs.id or not (ours.is_named and theirs.is_named):
                return {theirs.id: ours.id}
        spare = {x.id: x for x in self.labels if x.id not in found.values()}
        for label in card.labels if self.project is None else ():
            if label.id in spare and not (label.is_named and spare[label.id].is_named):
                found.setdefault(label.id, label.id)
        return found

    def earlier_rounds(self) -> list[Card]:
        return [version.card for version in versions.listed(self.project)] if self.project else []


class _Provenance(BaseModel):
    patient: str


Reader = tuple[Callable[[], Example], str | None, str | None, bool]
"""How to read a case, its mark and its patient if they are known, and whether it is set aside."""


def read_study(data: Path, announce: Callable[[str], None]) -> Study:
    if not is_project(data):
        chosen = [source for split in own_splits(data) for source in split]
        labels = _checked(find_labels(chosen, data))
        found = (x for source in chosen for x in _in_folder(source, data, labels))
        return Study(labels, _surveyed(found, announce))
    project = Project(data, read_only=True)
    if not (cases := trainable(project.cases)):
        raise InputError("Nothing is accepted yet; accept some slices or cases, then fine-tune.")
    labels = _checked(tuple(label.plain for label in project.labels))
    return Study(labels, _surveyed(_in_project(project, cases), announce, lenient=True), project)


def _checked(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    if len(labels) > MAX_LABELS or any(label.id > 255 for label in labels):
        raise InputError(f"A model has at most {MAX_LABELS} labels, with ids up to 255; renumber.")
    return labels


def _in_folder(source: Source, data: Path, labels: Sequence[Label]) -> Iterator[Reader]:
    """A training set that a project exported says which cases are one patient's."""
    path, layout = data / source.folder / "provenance.json", TypeAdapter(dict[str, _Provenance])
    told = read_json(path, layout, '{"case": {"patient": "a"}}') if path.exists() else {}
    patients = {name.lower(): record.patient for name, record in told.items()}
    for name, read in readers(source, data, [label.id for label in labels]):
        yield partial(_only_truth, read), None, patients.get(name.lower()), source.folder == "val"


def _only_truth(read: Callable[[], Example]) -> Example:
    example = read()
    for plane, known in zip(example.slices(example.classes), example.known, strict=True):
        if not known.all():
            plane[np.isin(plane, np.flatnonzero(~known) + 1)] = 0
    return example


def _in_project(project: Project, cases: Sequence[Case]) -> Iterator[Reader]:
    for case in cases:
        mark = case.content.voxels_sha256 if case.content else None
        yield partial(_accepted, project, case), mark, case.group, False


def _accepted(project: Project, case: Case) -> Example:
    work = project.open(case.id)
    truth, labels = truth_of(work), project.labels
    numbers = labelling.lookup({label.id: number for number, label in enumerate(labels, 1)})
    array, classes, edited = (
        np.moveaxis(values, 0, truth.axes[0])
        for values in (truth.scan.array, numbers[truth.ids], truth.edited)
    )
    scan = replace(work.scan, array=array, inverted=False)
    return Example(scan, classes, truth.known, corrected=edited, axis=truth.axes[0])


def _surveyed(
    found: Iterator[Reader], announce: Callable[[str], None], lenient: bool = False
) -> list[Entry]:
    """The first cases stay in memory. If `lenient`, one whose scan has gone is left out."""
    entries, room, tell = list[Entry](), _KEPT_BYTES, teller(announce)
    for read, mark, patient, is_set_aside in found:
        try:
            example = tell(read())
        except InputError as error:
            if not lenient:
                raise
            announce(f"A case is left out. {error}")
            continue
        if not example.known.any():
            announce(f"{example.scan.name} is left out, as none of it is marked as truth.")
            continue
        mark = (mark or sources.content_of(example.scan).voxels_sha256)[:12]
        room -= example.scan.array.nbytes + 2 * example.classes.nbytes
        if is_loaded := room > 0 or not entries:
            read = partial(replace, example)
        patient = patient or sources.patient_of(example.scan) or mark
        known, is_marked = np.asarray(example.known.any(0)), bool(example.marked().any())
        is_corrected = example.corrected is None or bool(example.corrected.any())
        facts = (is_marked, is_loaded, is_set_aside, is_corrected)
        entries.append(Entry(mark, patient, read, known, example.scan.modality, *facts))
    if not any(entry.is_marked and not entry.is_set_aside for entry in entries):
        raise InputError("Every accepted mask is empty; accept one that marks a structure too.")
    return entries
