"""From a path to a Mask."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks.placing import place
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan


def read_mask(
    path: str | Path, scan: Scan | None = None, *, segments: Sequence[int] | None = None
) -> Mask:
    stored = read_scan(path)
    ids = stored.array.max(axis=-1) if stored.is_rgb else stored.array
    ids = (ids > 127 if ids.max() > 200 else ids).astype(np.uint8)
    geometry = scan.geometry if scan else stored.geometry
    return Mask.of(place(Path(path), ids, stored.geometry, geometry), geometry=geometry)
