"""From a path to a Mask."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.finding import existing
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.kinds import kind_of, suffix_of
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks.colours import (
    mask_from_colours,
    mask_from_greys,
    mask_from_values,
)
from napari_transgunet.scans.placing import place
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.segments import Segments, wanted_labels, whole_ids

_BY_INDEX = (
    "The mask or its scan has no patient position, so they were matched voxel by voxel; "
    "check that left and right agree."
)


def read_mask(
    path: str | Path, scan: Scan | None = None, *, segments: Sequence[int] | None = None
) -> Mask:
    """Label ids on the scan's grid, or with no scan on the grid in `Mask.geometry`.

    `segments` keeps only those ids. Where segments overlap, ChoiceNeeded lists groups that do not.
    """
    path = existing(path)
    with decoding(path):
        if stored := _segments(path, scan):
            mask = stored.mask(path, segments)
        else:
            mask = _only(path, _label_map(path), segments)
        source = mask.geometry or Geometry.unplaced(mask.array.shape)
        target = scan.geometry if scan else source
        array = place(path, mask.array, source, target)
    by_index = len(target.shape) == 3 and source.is_placed != target.is_placed
    return replace(mask, array=array, geometry=target, notes=mask.notes + (_BY_INDEX,) * by_index)


def is_mask(path: str | Path) -> bool:
    """Whether the file is of a kind that only ever holds masks: .seg.nrrd, SEG or RTSTRUCT."""
    path = existing(path)
    with decoding(path):
        if path.is_dir() or kind_of(path) != "dicom":
            return path.is_file() and suffix_of(path) == ".seg.nrrd"
        from napari_transgunet.scans.dicom.headers import holds_mask, read_header

        return holds_mask(read_header(path))


def _segments(path: Path, scan: Scan | None) -> Segments | None:
    if kind_of(path) == "nrrd":
        from napari_transgunet.scans.formats.nrrd import read_layers
        from napari_transgunet.scans.formats.slicer import segments_in

        return segments_in(path, *read_layers(path))
    if is_mask(path):
        from napari_transgunet.scans.dicom.masks import read_dicom_segments

        return read_dicom_segments(path, scan)
    return None


def _is_drawn(path: Path) -> bool:
    if kind_of(path) != "tiff":
        return kind_of(path) == "picture"
    from napari_transgunet.scans.formats.tiff import has_palette_or_alpha

    return has_palette_or_alpha(path)


def _label_map(path: Path) -> Mask:
    if _is_drawn(path):
        from napari_transgunet.scans.masks.pictures import read_picture_mask

        return read_picture_mask(path)
    stored = read_scan(path)
    if stored.labels is not None:
        mask = Mask.of(whole_ids(path, stored.array), stored.labels)
    elif stored.is_rgb:
        mask = mask_from_colours(path, stored.array.reshape(-1, *stored.array.shape[-2:]), False)
    elif kind_of(path) == "tiff" and not stored.is_volume:
        mask = mask_from_greys(path, stored.array, False)
    else:
        mask = mask_from_values(path, stored.array)
    return replace(mask, array=mask.array.reshape(stored.geometry.shape), geometry=stored.geometry)


def _only(path: Path, mask: Mask, ids: Sequence[int] | None) -> Mask:
    if ids is None:
        return mask
    labels = tuple(wanted_labels(path, mask.labels, ids))
    return replace(mask, array=mask.array * np.isin(mask.array, ids), labels=labels)
