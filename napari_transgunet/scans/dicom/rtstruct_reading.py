"""The contours of an RTSTRUCT, filled on a scan's grid."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydicom import Dataset

from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label, hex_colour
from napari_transgunet.scans.placing import misfit
from napari_transgunet.scans.segments import Segments

_OFF_PLANE = 0.25
"""The share of a slice gap by which a contour may miss its slice, since points are rounded."""


def read_contours(path: Path, header: Dataset, geometry: Geometry) -> Segments:
    if not geometry.is_placed:
        raise misfit(path, "the scan has no position in the patient")
    names = {int(item.ROINumber): item.get("ROIName") for item in header.StructureSetROISequence}
    labels, notes = [], []
    contours: dict[int, list[np.ndarray]] = {}
    for item in header.ROIContourSequence:
        number = int(item.ReferencedROINumber)
        colour = item.get("ROIDisplayColor")
        id = number if number > 0 else max(names) + 1 - number  # 0 is the background here.
        label = Label.numbered(id, names.get(number), hex_colour(colour) if colour else None)
        drawn = item.get("ContourSequence") or []
        closed = [one for one in drawn if one.ContourGeometricType.startswith("CLOSED")]
        if len(closed) < len(drawn):
            notes.append(
                f"The points and open lines of {label.name} have no area and are left out."
            )
        if closed or not drawn:
            labels.append(label)
            points = (np.array(one.ContourData, dtype=float).reshape(-1, 3) for one in closed)
            contours.setdefault(id, []).extend(map(geometry.from_lps, points))
    every = [contour for some in contours.values() for contour in some]
    # A scan that was converted may store the contoured slices along any axis.
    axis = int(np.max([np.zeros(3), *(np.ptp(one, axis=0) for one in every)], axis=0).argmin())
    shape = list((1, *geometry.shape)[-3:])
    depth = shape.pop(axis)

    def planes(id: int) -> dict[int, np.ndarray]:
        by_plane = defaultdict(list)
        for contour in contours[id]:
            index = round(contour[:, axis].mean())
            if np.abs(contour[:, axis] - index).max() > _OFF_PLANE or not 0 <= index < depth:
                raise misfit(path, "some of its contours lie on none of the slices")
            by_plane[index].append(np.delete(contour, axis, axis=1))
        return {index: _filled(outlines, *shape) for index, outlines in by_plane.items()}

    return Segments(geometry, labels, planes, axis, tuple(notes))


def _filled(outlines: list[np.ndarray], rows: int, columns: int) -> np.ndarray:
    """The pixels whose centres are inside by the even-odd rule, so inner outlines are holes."""
    # Rounded, so that an outline through pixel centres does not waver between its two sides.
    start = np.concatenate(outlines).round(6)
    end = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines]).round(6)
    first, last = np.ceil(np.sort([start[:, 0], end[:, 0]], axis=0)).clip(0, rows).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(start)), counts)
    row = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    along = (end - start)[edge]
    crossing = start[edge, 1] + (row - start[edge, 0]) * along[:, 1] / along[:, 0]
    flips = np.zeros((rows, columns + 1), bool)
    np.logical_xor.at(flips, (row, np.ceil(crossing).clip(0, columns).astype(int)), True)
    return np.logical_xor.accumulate(flips, axis=1)[:, :-1]
