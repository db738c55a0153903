"""Predictions that are grey probability maps, not label ids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.overlap import CERTAIN, THRESHOLD
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.kinds import kind_of
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

_MOST_IDS_IN_A_PICTURE = 32


def are_probabilities(paths: Sequence[Path]) -> bool:
    """Whether a set of predictions holds probabilities.

    One faint map looks like label ids, so any picture can decide for the set. Of other files,
    which are slow to read, only the first is asked.
    """
    pictures = [path for path in paths if kind_of(path) == "picture"]
    others = [path for path in paths if kind_of(path) not in (None, "picture", "dicom")]
    return any(_is_graded(read_scan(path)) for path in pictures + others[:1])


def read_levels(path: Path) -> tuple[np.ndarray, Geometry]:
    """A map of 8 or 16 bits, or of fractions, as levels from 0 to 255. Nothing is stretched."""
    scan = read_scan(path)
    values = _grey(scan)
    if values is not None and values.dtype.kind == "u" and values.itemsize <= 2:
        return (values >> 8 * (values.itemsize - 1)).astype(np.uint8), scan.geometry
    if values is not None and _within_unit(values):
        return np.rint(values * float(CERTAIN)).astype(np.uint8), scan.geometry
    raise InputError(f"{path} is not a probability map; save it as 8-bit grey or as 0 to 1.")


def _is_graded(scan: Scan) -> bool:
    values = _grey(scan)
    if values is None or scan.labels is not None:
        return False
    if values.dtype.kind == "f":
        return _within_unit(values) and bool((values % 1).any())
    if scan.is_volume or values.max() < THRESHOLD:
        return False
    return len(np.unique(values)) > _MOST_IDS_IN_A_PICTURE


def _grey(scan: Scan) -> np.ndarray | None:
    """The values, or None for a scan whose colours differ."""
    if not scan.is_rgb:
        return scan.array
    return scan.array[..., 0] if (scan.array == scan.array[..., :1]).all() else None


def _within_unit(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)
