"""A DICOM file or folder as a Scan."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.calibration import geometry_of
from napari_transgunet.scans.dicom.choosing import pick_frames, pick_stack
from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.headers import holds_mask, read_header, stands_alone
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.dicom.masks import read_dicom_segments
from napari_transgunet.scans.dicom.pixels import read_values
from napari_transgunet.scans.dicom.stacks import stacks_in
from napari_transgunet.scans.scan import Scan


def read_dicom(
    path: Path, series: int | str | None, volume: int | None, whole_series: bool
) -> Scan:
    if path.is_file() and holds_mask(read_header(path)):
        return read_dicom_segments(path, None).scan(path, volume)
    stacks, faults = stacks_in(dicom_files(path) if path.is_dir() else [path])
    if not stacks:
        advice = "choose one scan file or the folder of a series"
        raise faults[0] if faults else InputError(f"{path} holds no DICOM images; {advice}.")
    if whole_series and path.is_file() and not stands_alone(stacks[0].header):
        neighbours = stacks_in(dicom_files(path.parent, nested=False))[0]
        stacks = [s for s in neighbours if any(f.path == path for f in s.frames)] or stacks
    scan = _scan_of(pick_frames(path, pick_stack(path, stacks, series), volume))
    return replace(scan, notes=(*scan.notes, *map(str, faults)))


def _scan_of(frames: Sequence[Frame]) -> Scan:
    """For frames in slice order."""
    header = frames[0].header
    if "MOSAIC" in (header.get("ImageType") or ()):
        raise InputError(
            f"{frames[0].path} is a Siemens mosaic, whose slices are tiles of one picture; "
            "convert it to NIfTI with dcm2niix."
        )
    geometry, notes = geometry_of(frames)
    array = read_values(frames)
    return Scan(
        array if len(frames) > 1 else array[0],
        geometry,
        modality=header.get("Modality") or None,
        window=_window(frames[len(frames) // 2]),
        inverted=header.PhotometricInterpretation == "MONOCHROME1",
        files=tuple(dict.fromkeys(frame.path for frame in frames)),
        notes=tuple(notes),
        dicom_frames=tuple((frame.path, frame.index) for frame in frames),
    )


def _window(frame: Frame) -> tuple[float, float] | None:
    centres = frame.numbers("FrameVOILUTSequence", "WindowCenter")
    widths = frame.numbers("FrameVOILUTSequence", "WindowWidth")
    if not (len(centres) and len(widths) and widths[0] > 0):
        return None
    return float(centres[0] - widths[0] / 2), float(centres[0] + widths[0] / 2)
