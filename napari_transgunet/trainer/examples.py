"""Reading a recipe's cases as scans with their truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.truth import read_known
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.layouts import Case, find_data_set
from napari_transgunet.trainer.recipe import Recipe, Source


@dataclass(frozen=True)
class Example:
    scan: Scan
    classes: np.ndarray
    """On the scan's grid: 0 for the background, n for the n-th label, or IGNORED."""
    known: np.ndarray
    """(slices along the scan's first axis, labels): where `classes` is truth."""
    repeat: int = 1


def splits(recipe: Recipe, data: Path) -> tuple[Sequence[Source], Sequence[Source]]:
    """The sources to train on, and those to choose the best weights on."""
    if recipe.train or not (data / "train").is_dir():
        return recipe.train or [Source()], recipe.validation
    beside = [Source(folder="val")] if (data / "val").is_dir() else []
    return [Source(folder="train")], recipe.validation or beside


def find_labels(sources: Sequence[Source], data: Path) -> tuple[Label, ...]:
    """The labels that the data names or, failing that, those that its masks hold."""
    sets = [find_data_set(data / source.folder) for source in sources]
    names: dict[int, str | None] = {
        id: name for found in sets for id, name in found.names.items() if name != "ignore"
    }
    if not names:
        masks = (_read(case)[1] for found in sets for case in found.cases)
        names = dict.fromkeys(id for mask in masks for id in np.unique(mask).tolist() if id)
    if not names:
        raise InputError(f"Every mask in {data} is empty; add one that marks a structure.")
    return tuple(Label.numbered(id, names[id]) for id in sorted(names))


def read_examples(sources: Sequence[Source], data: Path, ids: Sequence[int]) -> Iterator[Example]:
    for source in sources:
        found = find_data_set(data / source.folder)
        numbers = {id: IGNORED for id, name in found.names.items() if name == "ignore"}
        numbers |= {id: number for number, id in enumerate((0, *ids))}
        cases = [case for case in found.cases if _chosen(case.name, source)]
        if not cases:
            raise InputError(f"The recipe selects no case of {data / source.folder}; correct it.")
        for case in cases:
            scan, mask = _read(case)
            path = (*case.masks, case.image)[0]
            known = read_known(path, ids, len(mask) if scan.is_volume else 1)
            known &= np.isin(ids, source.labelled or ids)
            yield Example(scan, _as_classes(mask, numbers, path), known, source.repeat)


def _chosen(name: str, source: Source) -> bool:
    def matches(patterns: Sequence[str]) -> bool:
        return any(fnmatch(name.lower(), pattern.lower()) for pattern in patterns)

    return matches(source.only) and not matches(source.without)


def _read(case: Case) -> tuple[Scan, np.ndarray]:
    if case.masks:
        scan = read_scan(case.image)
        return scan, np.maximum.reduce([read_mask(path, scan).array for path in case.masks])
    try:
        with np.load(case.image) as arrays:
            image, mask = arrays["image"], arrays["label"]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{case.image} lacks `image` or `label`; download it again.") from error
    return Scan(image, Geometry.unplaced(image.shape), case.name), mask.astype(np.uint8)


def _as_classes(mask: np.ndarray, numbers: dict[int, int], path: Path) -> np.ndarray:
    classes = np.zeros(mask.shape, np.uint8)
    for id in np.unique(mask).tolist():
        if id not in numbers:
            raise InputError(
                f"{path} holds label {id}, which the model lacks; add it to the labels."
            )
        classes[mask == id] = numbers[id]
    return classes
