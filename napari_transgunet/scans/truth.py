"""The JSON files beside a set of masks: label names, and which slices are truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import scan_name

T = TypeVar("T")


def read_label_names(folder: Path) -> dict[int, str]:
    """From `labels.json`, as {"1": "liver"} or {"liver": 1}; empty if there is no such file."""
    path = folder / "labels.json"
    if not path.exists():
        return {}
    layout: TypeAdapter[dict] = TypeAdapter(dict[NonNegativeInt, str] | dict[str, NonNegativeInt])
    return names_by_id(read_json(path, layout, '{"1": "liver"}'))


def names_by_id(entries: dict) -> dict[int, str]:
    """Names by id from a mapping that runs either way, the background left out."""
    pairs = ((a, b) if isinstance(a, int) else (b, a) for a, b in entries.items())
    return {id: name for id, name in sorted(pairs) if id}


def read_known(mask_path: Path, label_ids: Sequence[int], slices: int) -> np.ndarray:
    """(slices, labels): where the mask is truth.

    A sidecar such as {"1": [0, 4]} lists each label's slices, along the scan's first axis; a
    picture is slice 0. A label that it leaves out is unknown. With no sidecar, all is truth.
    """
    path = mask_path.with_name(f"{scan_name(mask_path)}.json")
    if not path.exists():
        return np.ones((slices, len(label_ids)), bool)
    listed = read_json(path, TypeAdapter(dict[int, list[NonNegativeInt]]), '{"1": [0, 4]}')
    known = np.zeros((slices, len(label_ids)), bool)
    for column, id in enumerate(label_ids):
        indices = listed.get(id, [])
        if max(indices, default=0) >= slices:
            raise InputError(f"{path} lists slice {max(indices)}, but the last is {slices - 1}.")
        known[indices, column] = True
    return known


def read_json(path: Path, layout: TypeAdapter[T], example: str) -> T:
    """A JSON file checked against its layout; `example` shows the user what is expected."""
    try:
        return layout.validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, ValidationError) as error:
        raise InputError(f"Cannot read {path}; it should be JSON like {example}.") from error
