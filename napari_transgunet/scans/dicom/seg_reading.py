"""The segments of a DICOM-SEG: binary, fractional or a label map."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from pydicom import Dataset

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.calibration import geometry_of
from napari_transgunet.scans.dicom.frames import Frame, frames_of
from napari_transgunet.scans.dicom.pixels import stored_values
from napari_transgunet.scans.dicom.stacks import are_parallel
from napari_transgunet.scans.dicom.volumes import planes_of
from napari_transgunet.scans.geometry import TOLERANCE_MM
from napari_transgunet.scans.labels import Label, hex_colour
from napari_transgunet.scans.segments import Segments

ID_PREFIX = "Label id "
"""Segment numbers may leave no gaps, so a segment's description carries its label's id."""


def read_frames(path: Path, header: Dataset) -> Segments:
    """On the grid of the planes that have a frame."""
    frames = frames_of(path, header)
    planes = planes_of(frames) if frames[0].position is not None else [frames]
    if not all(_lies_on(frame, plane[0], frames[0]) for plane in planes for frame in plane):
        raise _no_grid(path)
    is_label_map = header.SegmentationType == "LABELMAP"
    by_segment: dict[int | None, dict[int, Frame]] = defaultdict(dict)
    for index, plane in enumerate(planes):
        for frame in plane:
            number = frame.get("SegmentIdentificationSequence", "ReferencedSegmentNumber")
            if by_segment[None if is_label_map else int(number)].setdefault(index, frame) != frame:
                raise _no_grid(path)
    labels = {item.SegmentNumber: _label(item) for item in header.SegmentSequence}
    labels.pop(0, None)
    if len({label.id for label in labels.values()}) < len(labels):
        labels = {n: Label(n, label.name, label.colour) for n, label in labels.items()}
    numbers = {label.id: number for number, label in labels.items()}
    half = header.get("MaximumFractionalValue", 1) / 2

    def pixels(id: int) -> dict[int, np.ndarray]:
        if is_label_map:
            return {i: stored_values(f) == numbers[id] for i, f in by_segment[None].items()}
        return {i: stored_values(f) > half for i, f in by_segment[numbers[id]].items()}

    note = "The segments are fractional; a voxel counts where it is more than half inside."
    notes = (note,) * (header.SegmentationType == "FRACTIONAL")
    geometry = geometry_of([plane[0] for plane in planes])[0]
    return Segments(geometry, list(labels.values()), pixels, notes=notes)


def _lies_on(frame: Frame, plane: Frame, first: Frame) -> bool:
    if frame.position is None or plane.position is None:
        return frame.position is plane.position
    return are_parallel(frame, first) and np.allclose(
        frame.position, plane.position, rtol=0, atol=2 * TOLERANCE_MM
    )


def _no_grid(path: Path) -> InputError:
    return InputError(f"The frames of {path} do not form one volume; export it as NIfTI or NRRD.")


def _label(item: Dataset) -> Label:
    from highdicom.color import CIELabColor

    own_id = re.fullmatch(rf"{ID_PREFIX}([1-9]\d*)", item.get("SegmentDescription") or "")
    lab = item.get("RecommendedDisplayCIELabValue")
    colour = hex_colour(CIELabColor.from_dicom_value(lab).to_rgb(clip=True)) if lab else None
    id = int(own_id[1]) if own_id else item.SegmentNumber
    return Label.numbered(id, item.get("SegmentLabel"), colour)
