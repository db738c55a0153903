"""The JSON files beside a set of masks: label names, and which slices are truth."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import scan_name
from napari_transgunet.scans.labels import WHITES, Label

IGNORE = "ignore"
"""nnU-Net's name for the id that is no label."""
_DESCRIBED = re.compile("labels(tr|ts|val)|gt_segmentations", re.IGNORECASE)


class _Description(BaseModel):
    """What is used of a Decathlon or nnU-Net dataset.json, in which a region lists its ids."""

    labels: dict[int, str] | dict[str, int | list[int]] = {}


def read_label_names(folder: Path) -> dict[int, str]:
    """From `labels.json`, as {"1": "liver"} or {"liver": 1}; empty if there is no such file."""
    path = folder / "labels.json"
    if not path.exists():
        return {}
    layout: TypeAdapter[dict] = TypeAdapter(dict[NonNegativeInt, str] | dict[str, NonNegativeInt])
    names = names_by_id(path, read_json(path, layout, '{"1": "liver"}'))
    is_lone = len(names) == 1 and IGNORE not in names.values()
    return {1 if id in WHITES and is_lone else id: name for id, name in names.items()}


def names_for_masks(folder: Path) -> dict[int, str]:
    """From the `labels.json` with the masks in this folder, or from the one beside it; else from
    nnU-Net's `dataset.json`."""
    return (
        read_label_names(folder)
        or read_label_names(folder.parent)
        or described_names(folder, False)
    )


def described_names(folder: Path, to_learn: bool) -> dict[int, str]:
    """From the `dataset.json` beside one of nnU-Net's folders. A region of several ids names none
    of them, so its masks can be scored but not learned from."""
    path = folder.parent / "dataset.json"
    if not (_DESCRIBED.fullmatch(folder.name) and path.exists()):
        return {}
    labels = read_json(path, TypeAdapter(_Description), '{"labels": {"liver": 1}}').labels
    regions = {name: x for name, x in labels.items() if isinstance(x, list) and len(x) != 1}
    if regions and to_learn:
        raise InputError(f"{path} lists regions of several ids; give each id a name of its own.")
    single = {
        key: x[0] if isinstance(x, list) else x for key, x in labels.items() if key not in regions
    }
    numbered = {id: Label.numbered(id).name for ids in regions.values() for id in ids if id}
    return numbered | names_by_id(path, single)


def ignored_id(names: dict[int, str]) -> int | None:
    """The id that marks voxels of which nothing is known, if there is one."""
    return next((id for id, name in names.items() if name == IGNORE), None)


def names_by_id(path: Path, entries: dict) -> dict[int, str]:
    """Names by id from a mapping that runs either way, the background left out."""
    pairs = ((a, b) if isinstance(a, int) else (b, a) for a, b in entries.items())
    names: dict[int, str] = {}
    for id, name in sorted(pairs):
        if id and (other := names.setdefault(id, name)) != name:
            raise InputError(f"{path} gives the id {id} to both {other} and {name}; keep one.")
    return names


def read_known(mask_path: Path, label_ids: Sequence[int], slices: int) -> np.ndarray:
    """(slices, labels): where the mask is truth.

    A sidecar such as {"1": [0, 4]} lists each label's slices, along the scan's first axis; a
    picture is slice 0. A label that it leaves out is unknown. With no sidecar, all is truth.
    """
    path = mask_path.with_name(f"{scan_name(mask_path)}.json")
    if not path.exists():
        return np.ones((slices, len(label_ids)), bool)
    listed = read_json(path, TypeAdapter(dict[int, list[NonNegativeInt]]), '{"1": [0, 4]}')
    if len(listed) == 1 and listed.keys() <= {*WHITES} - {*label_ids}:
        listed = {1: listed.popitem()[1]}
    known = np.zeros((slices, len(label_ids)), bool)
    for column, id in enumerate(label_ids):
        indices = listed.get(id, [])
        if max(indices, default=0) >= slices:
            raise InputError(f"{path} lists slice {max(indices)}, but the last is {slices - 1}.")
        known[indices, column] = True
    return known


def read_json[T](path: Path, layout: TypeAdapter[T], example: str) -> T:
    """A JSON file checked against its layout; `example` shows the user what is expected."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        entries = dict(pairs)
        if repeated := [key for key, value in pairs if entries[key] != value]:
            raise InputError(f"{path} has {repeated[0]!r} twice; keep one.")
        return entries

    try:
        fields = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
        return layout.validate_python(fields)
    except (OSError, UnicodeError, ValidationError, json.JSONDecodeError, RecursionError) as error:
        line = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"Cannot read {path}{line}; it should be JSON like {example}.") from error
