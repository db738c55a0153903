"""Hiding the parts of a scan where a name may be burnt into the pixels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from napari_transgunet.scans.scan import Scan

_Share = Annotated[float, Field(ge=0, le=1)]


class Blank(BaseModel, frozen=True):
    """A box in shares of the (slices, rows, columns), so that it suits a scan of any size."""

    start: tuple[_Share, _Share, _Share]
    stop: tuple[_Share, _Share, _Share]

    @classmethod
    def around(cls, indices: ArrayLike, shape: tuple[int, ...], axis: int = 0) -> Self:
        """The box around these (N, 2 or 3) array indices, on every slice along `axis`."""
        points = np.atleast_2d(indices)
        start, stop = np.zeros(3), np.ones(3)
        start[-len(shape) :] = (np.floor(points.min(0) + 0.5) / shape).clip(0, 1)
        stop[-len(shape) :] = (np.floor(points.max(0) + 1.5) / shape).clip(0, 1)
        through = axis if len(shape) == 3 else 0
        start[through], stop[through] = 0, 1
        return cls.model_validate({"start": start.tolist(), "stop": stop.tolist()})

    def box(self, shape: tuple[int, ...]) -> tuple[slice, ...]:
        """The voxels that it touches on a grid of this shape."""
        ends = np.round(np.array([self.start, self.stop])[:, -len(shape) :] * shape, 6)
        return tuple(
            map(slice, np.floor(ends[0]).astype(int), np.ceil(ends[1]).astype(int), strict=True)
        )


def hidden_voxels(scan: Scan, blanks: Iterable[Blank] = ()) -> np.ndarray:
    """True in the blanks, and outside the regions of a DICOM ultrasound image that has any."""
    hidden = np.zeros(scan.geometry.shape, bool)
    planes = hidden.reshape(-1, *hidden.shape[-2:])
    for plane, regions in zip(planes, ultrasound_regions(scan), strict=False):
        plane[:] = bool(regions)
        for region in regions:
            plane[region] = False
    for blank in blanks:
        hidden[blank.box(hidden.shape)] = True
    return hidden


def ultrasound_regions(scan: Scan) -> list[list[tuple[slice, slice]]]:
    """For each slice of a DICOM scan that is not a CT, MR or PET, its regions' boxes."""
    if not scan.dicom_frames or scan.modality in ("CT", "MR", "PT"):
        return []
    from napari_transgunet.scans.dicom.privacy import regions_in

    by_file = {file: regions_in(file) for file in {file for file, _ in scan.dicom_frames}}
    return [by_file[file] for file, _ in scan.dicom_frames]


def blanked(scan: Scan, hidden: np.ndarray) -> Scan:
    """The scan with the hidden voxels as dark as the darkest of the others."""
    if not hidden.any():
        return scan
    array = scan.array.copy()
    rest = array[~hidden]
    darkest = np.fmax if scan.inverted else np.fmin
    array[hidden] = darkest.reduce(rest, axis=None) if rest.size else 0
    return replace(scan, array=array)
