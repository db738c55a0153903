"""Reading a recipe's cases as scans with their truth."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label, Mask, ids_in, renumbered
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.placing import misfit
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.segments import whole_ids
from napari_transgunet.scans.truth import IGNORE, read_known, read_label_names
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.layouts import Case, DataSet, find_data_set
from napari_transgunet.trainer.recipe import Recipe, Source


def on_structure(classes: np.ndarray) -> np.ndarray:
    return (classes != 0) & (classes != IGNORED)


@dataclass(frozen=True)
class Example:
    scan: Scan
    classes: np.ndarray
    """On the scan's grid: 0 for the background, n for the n-th label, or IGNORED."""
    known: np.ndarray
    """(slices along `axis`, labels): where `classes` is truth."""
    repeat: int = 1
    notes: tuple[str, ...] = ()
    """What had to be assumed to read the mask."""
    corrected: np.ndarray | None = None
    """On the scan's grid: where a person changed the mask, if that is known."""
    axis: int = 0

    def slices(self, array: np.ndarray) -> np.ndarray:
        """An array on the scan's grid as the slices that `known` counts."""
        return np.moveaxis(array, self.axis, 0) if self.scan.is_volume else array[None]

    def marked(self) -> np.ndarray:
        """On the scan's grid: where a structure is, on the slices of which something is known."""
        marked = on_structure(self.classes)
        self.slices(marked)[~self.known.any(1)] = False
        return marked


def splits(recipe: Recipe, data: Path) -> tuple[Sequence[Source], Sequence[Source]]:
    """The sources to train on, and those to choose the best weights on."""
    if recipe.train:
        return recipe.train, recipe.validation
    train, validation = own_splits(data)
    return train, recipe.validation or validation


def own_splits(data: Path) -> tuple[list[Source], list[Source]]:
    """`train/`, and `val/` if it is beside that; else the whole folder to train on."""
    if not (data / "train").is_dir():
        return [Source()], []
    return [Source(folder="train")], [Source(folder="val")] * (data / "val").is_dir()


def find_labels(sources: Sequence[Source], data: Path) -> tuple[Label, ...]:
    """The labels that the data names or, failing that, those that its masks hold."""
    sets = [find_data_set(data / source.folder) for source in sources]
    names = {id: name for found in sets for id, name in found.names.items() if name != IGNORE}
    names = names or read_label_names(data)
    labels = {id: Label.numbered(id, name) for id, name in names.items()} or _labels_held(sets)
    if not labels:
        raise nothing_marked(data)
    return tuple(labels[id] for id in sorted(labels))


def nothing_marked(data: Path) -> InputError:
    return InputError(f"Every mask in {data} is empty; add one that marks a structure.")


def _labels_held(sets: Sequence[DataSet]) -> dict[int, Label]:
    labels: dict[int, Label] = {}
    whites = set()
    for case in (case for found in sets for case in found.cases):
        mask = _read(case, ())[1]
        if mask.white_ids:
            whites.add(mask.white_ids)
            continue
        held = ids_in(mask.array)
        named = {x.id: x for x in mask.labels if x.is_named and x.id in held}
        for id in named.keys() & labels.keys():
            if labels[id].is_named and labels[id].name.casefold() != named[id].name.casefold():
                raise InputError(
                    f"{case.masks[0]} calls label {id} {named[id].name}, which elsewhere is "
                    f"{labels[id].name}; renumber it, or name it in labels.json if they are one."
                )
        labels = {id: Label.numbered(id) for id in held} | labels | named
    if any(labels.keys().isdisjoint(ids) for ids in whites):
        labels.setdefault(1, Label.numbered(1))
    return labels


def read_examples(sources: Sequence[Source], data: Path, ids: Sequence[int]) -> Iterator[Example]:
    for source in sources:
        if source.labelled == ():
            yield from _unlabelled(source, data, len(ids))
        else:
            yield from (read() for _, read in readers(source, data, ids))


def readers(
    source: Source, data: Path, ids: Sequence[int]
) -> list[tuple[str, Callable[[], Example]]]:
    """Each case's name, and a function that reads it."""
    found = find_data_set(data / source.folder)
    numbers = {id: IGNORED for id, name in found.names.items() if name == IGNORE}
    numbers |= {id: number for number, id in enumerate((0, *ids))}
    cases = [case for case in found.cases if _chosen(case.name, source)]
    if not cases:
        raise InputError(f"No case of {data / source.folder} is selected; add or select one.")
    seen = {Label.numbered(id, name) for id, name in found.names.items()}

    def read(case: Case) -> Example:
        scan, mask = _read(case, numbers)
        path = (*case.masks, case.image)[0]
        if pair := renumbered(mask.labels, seen):
            raise InputError(
                f"{path} has {pair[0].name} as label {pair[0].id}, which elsewhere is "
                f"{pair[1].id}; number the masks alike, as a project's training export does."
            )
        seen.update(mask.labels)
        known = read_known(path, ids, len(mask.array) if scan.is_volume else 1)
        known &= np.isin(ids, source.labelled or ids)
        return Example(
            scan, _as_classes(mask.array, numbers, path), known, source.repeat, mask.notes
        )

    return [(case.name, partial(read, case)) for case in cases]


def _unlabelled(source: Source, data: Path, labels: int) -> Iterator[Example]:
    for path in find_scans(data / source.folder):
        if _chosen(scan_name(path), source):
            scan = read_scan(path)
            known = np.zeros((len(scan.array) if scan.is_volume else 1, labels), bool)
            yield Example(scan, np.zeros(scan.geometry.shape, np.uint8), known, source.repeat)


def announced(examples: Iterable[Example], announce: Callable[[str], None]) -> Iterator[Example]:
    return map(teller(announce), examples)


def teller(announce: Callable[[str], None]) -> Callable[[Example], Example]:
    """Passes examples on. Each kind of note is told once, with the first case that has it."""
    told: set[str] = set()

    def tell(example: Example) -> Example:
        for note in sorted(set(example.notes) - told):
            announce(f"{example.scan.name}, and perhaps others: {note}")
        told.update(example.notes)
        return example

    return tell


def _chosen(name: str, source: Source) -> bool:
    def matches(patterns: Sequence[str]) -> bool:
        return any(fnmatch(name.lower(), pattern.lower()) for pattern in patterns)

    return matches(source.only) and not matches(source.without)


def _read(case: Case, ids: Collection[int]) -> tuple[Scan, Mask]:
    if case.masks:
        scan = read_scan(case.image)
        masks = [read_mask(path, scan).among(ids) for path in case.masks]
        fullest = max(masks, key=lambda mask: len(mask.labels))
        return scan, replace(fullest, array=np.maximum.reduce([mask.array for mask in masks]))
    try:
        with np.load(case.image) as arrays:
            image, values = arrays["image"], arrays["label"]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{case.image} lacks `image` or `label`; download it again.") from error
    if image.shape != values.shape:
        raise misfit(case.image, "`image` and `label` differ in size")
    mask = Mask.of(whole_ids(case.image, values))
    return Scan(image, Geometry.unplaced(image.shape), case.name), mask


def _as_classes(mask: np.ndarray, numbers: dict[int, int], path: Path) -> np.ndarray:
    classes = np.zeros(mask.shape, np.uint8)
    for id in np.unique(mask).tolist():
        if id not in numbers:
            raise InputError(
                f"{path} holds label {id}, which the model lacks; add it to the labels."
            )
        classes[mask == id] = numbers[id]
    return classes
