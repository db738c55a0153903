"""Whether two files share one grid, whatever the order of their axes."""

import math
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.placing import place


def on_grid(
    values: np.ndarray, own: Geometry, path: Path, grid: Geometry, reference: Path
) -> np.ndarray:
    """The values of the file at `path`, in the axis order of the file at `reference`."""
    sizes = [" x ".join(map(str, geometry.shape[::-1])) for geometry in (own, grid)]
    cause = "their voxels lie at different places" if sizes[0] == sizes[1] else " and ".join(sizes)
    mismatch = InputError(
        f"{path} and {reference} are on different grids ({cause}); resample one to the other."
    )
    if math.prod(own.shape) != math.prod(grid.shape) or not _same_extent(own, grid):
        raise mismatch
    try:
        return place(path, values, own, grid)
    except InputError as error:
        raise mismatch from error


def _same_extent(own: Geometry, grid: Geometry) -> bool:
    """`place` also takes a grid that overlaps the other only in part, which a score must not."""
    if not (own.is_placed and grid.is_placed):
        steps = zip(own.spacing[::-1], grid.spacing[::-1], strict=False)
        return all(math.isclose(a, b, rel_tol=1e-3) for a, b in steps if a and b)
    corners = own.to_lps([np.zeros(len(own.shape)), np.subtract(own.shape, 1)])
    indices = np.rint(grid.from_lps(corners))
    return bool(((indices >= 0) & (indices < (1, *grid.shape)[-3:])).all())
