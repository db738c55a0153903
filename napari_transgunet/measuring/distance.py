"""Distances between the boundaries of two masks (ATFF's equation 12)."""

import numpy as np

from napari_transgunet.measuring.boxes import bounding_box
from napari_transgunet.scans.geometry import Geometry


def distance_unit(geometry: Geometry) -> str:
    """Millimetres where the spacing is known along every axis, otherwise pixels."""
    return "mm" if geometry.is_placed or all(geometry.spacing) else "px"


def hausdorff(
    pred: np.ndarray,
    truth: np.ndarray,
    geometry: Geometry,
    known: np.ndarray,
    ignored: np.ndarray | None = None,
) -> tuple[float, ...]:
    """HD and HD95 of two masks (slices, rows, columns), neither empty on the `known` slices.

    They are measured between the positions of boundary voxels, so tilt and uneven gaps are exact.
    HD95 is the 95th percentile of both directions' distances taken together. There are
    none where all that a mask borders on is `ignored`, as its boundary is then unknown.
    """
    ours, theirs = _boundary(pred, known, ignored), _boundary(truth, known, ignored)
    if not (len(ours) and len(theirs)):
        return ()
    points = [_positions(indices, geometry) for indices in (ours, theirs)]
    distances = np.concatenate([_nearest(*points), _nearest(*points[::-1])])
    return float(distances.max()), float(np.percentile(distances, 95))


def _boundary(mask: np.ndarray, known: np.ndarray, ignored: np.ndarray | None) -> np.ndarray:
    """(N, 3) indices of the voxels that share a face with background or the grid's edge."""
    box = bounding_box(mask, margin=1)
    unknown = ~known[box[0], None, None] | (False if ignored is None else ignored[box])
    solid = np.pad(mask[box] | unknown, 1)
    inner = solid[1:-1, :-2, 1:-1] & solid[1:-1, 2:, 1:-1]
    inner &= solid[1:-1, 1:-1, :-2] & solid[1:-1, 1:-1, 2:]
    if len(mask) > 1:
        inner &= solid[:-2, 1:-1, 1:-1] & solid[2:, 1:-1, 1:-1]
    return np.argwhere(mask[box] & ~inner & ~unknown) + np.array([side.start for side in box])


def _positions(indices: np.ndarray, geometry: Geometry) -> np.ndarray:
    indices = indices[:, -len(geometry.shape) :]
    if geometry.is_placed:
        return geometry.to_lps(indices)
    return indices * np.array(geometry.spacing) if distance_unit(geometry) == "mm" else indices


def _nearest(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(targets, leafsize=32, balanced_tree=False, compact_nodes=False).query(points)[0]
