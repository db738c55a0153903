"""Finding the voxels that a stroke, a tool or a model would change."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.projects.records import HIGHEST_ID
from napari_transgunet.scans.orientation import View

Box = tuple[slice, ...]
Where = Box | tuple[np.ndarray, ...]
"""A box, or an array of indices for each axis."""

_VOXELS_AT_ONCE = 1 << 22


def strokes(
    live: np.ndarray, kept: np.ndarray, where: Where | None, view: View | None
) -> np.ndarray:
    """The flat indices at which two arrays differ, looking only at `where` in this view."""
    if where is None:
        found = [indices for indices, _ in differences(kept, live, None)]
        return np.concatenate([np.empty(0, np.intp), *found])
    shape = live.shape
    if view:
        live, kept = view.apply(live), view.apply(kept)
    differs = live[where] != kept[where]
    if isinstance(where[0], slice):
        points = _points(differs, cast(Box, where), live.shape)
    else:
        points = np.column_stack([np.broadcast_to(axis, differs.shape)[differs] for axis in where])
    return np.ravel_multi_index(tuple((view.to_scan(points) if view else points).T), shape)


def differences(
    current: np.ndarray, wanted: np.ndarray, box: Box | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Flat indices into `current`, and what `wanted` holds there, a few slices at a time."""
    box = box or (slice(None),) * current.ndim
    part = current[box]
    if wanted.shape != part.shape:
        raise InputError(
            f"The mask has the shape {wanted.shape} and its place in the scan has {part.shape}; "
            "use it with the scan that it was made on."
        )
    first = box[0].indices(len(current))[0]
    count = max(1, _VOXELS_AT_ONCE // max(1, part[:1].size))
    for start in range(0, len(part), count):
        chunk = wanted[start : start + count]
        differs = part[start : start + count] != chunk
        if differs.any():
            points = _points(differs, (slice(first + start, None), *box[1:]), current.shape)
            yield np.ravel_multi_index(tuple(points.T), current.shape), chunk[differs]


def as_ids(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8 or not values.size:
        return values.astype(np.uint8, copy=False)
    if values.dtype.kind not in "biu" or values.min() < 0 or values.max() > HIGHEST_ID:
        raise InputError(f"A project's label ids run from 1 to {HIGHEST_ID}; renumber them.")
    return values.astype(np.uint8)


def _points(flags: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    starts = [range(length)[part].start for part, length in zip(box, shape, strict=True)]
    return np.column_stack(np.unravel_index(np.flatnonzero(flags), flags.shape)) + starts
