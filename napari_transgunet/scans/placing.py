"""Moving label ids from their own grid to a scan's, without resampling."""

from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.geometry import Geometry

_NEAR = 0.1
"""The share of a voxel by which centres may differ, since other programs round positions."""


def place(path: Path, ids: np.ndarray, source: Geometry, target: Geometry) -> np.ndarray:
    """`ids` on the target's grid, of which the source may be a part in any axis order."""
    if source is target:
        return ids
    if not (source.is_placed and target.is_placed):
        if source.shape != target.shape:
            sizes = [" x ".join(map(str, grid.shape[::-1])) for grid in (source, target)]
            raise misfit(path, f"it is {sizes[0]} and the scan is {sizes[1]}")
        return ids
    assert source.steps is not None
    assert target.steps is not None
    ids = ids.reshape(-1, *ids.shape[-2:])
    # The source's axis that crosses the target's slices comes first.
    moves = source.steps @ np.linalg.inv(target.steps)
    in_plane = np.argsort(np.abs(moves[:, 0])).tolist()[:2]
    across = 3 - sum(in_plane)
    in_plane.sort(key=lambda axis: abs(moves[axis, 2]) - abs(moves[axis, 1]))
    order = [across, *in_plane]
    planes = ids.transpose(order)
    _, rows, columns = planes.shape
    corners = np.array([(0, 0), (rows - 1, 0), (0, columns - 1), (rows - 1, columns - 1)])
    signs = np.sign([moves[in_plane[0], 1], moves[in_plane[1], 2]]).astype(int)
    expected = np.column_stack([np.zeros(4), corners * signs])
    placed = np.zeros((1, *target.shape)[-3:], ids.dtype)
    anything, fitting = ids.any(), 0
    for number, plane in enumerate(planes):
        indices = np.column_stack([np.full(4, number), corners])[:, np.argsort(order)]
        found = target.from_lps(source.to_lps(indices[:, -len(source.shape) :]))
        first = np.rint(found[0]).astype(int)
        fits = signs.all() and np.abs(found - first - expected).max() <= _NEAR
        if fits and 0 <= first[0] < len(placed):
            fitting += 1
            start = np.rint(found[:, 1:].min(axis=0)).astype(int)
            _paste(path, plane[:: signs[0], :: signs[1]], start, placed[first[0]])
        elif anything and plane.any():
            cause = "it reaches outside it" if fits else "their voxels lie at different places"
            raise misfit(path, cause)
    if not fitting:
        raise misfit(path, "they lie at different places")
    return placed.reshape(target.shape)


def _paste(path: Path, plane: np.ndarray, start: np.ndarray, target: np.ndarray) -> None:
    low = start.clip(0, target.shape)
    high = (start + plane.shape).clip(0, target.shape)
    inside = plane[tuple(map(slice, (low - start).clip(0), (high - start).clip(0), strict=True))]
    if inside.shape != plane.shape and np.count_nonzero(inside) != np.count_nonzero(plane):
        raise misfit(path, "it reaches outside it")
    if inside.size:
        target[tuple(map(slice, low, high, strict=True))] = inside


def misfit(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} does not fit the scan ({cause}); open the scan that it was drawn on."
    )
