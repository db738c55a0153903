"""What a DICOM-SEG or RTSTRUCT takes from the images that it refers to."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.dicom.frames import Frame, frames_of
from napari_transgunet.scans.dicom.headers import PIXEL_KEYWORDS, frame_count, read_header
from napari_transgunet.scans.finding import existing
from napari_transgunet.scans.quiet import quiet
from napari_transgunet.scans.scan import Scan

PRODUCT = "napari-transgunet"
UTF_8 = "ISO_IR 192"

_NEEDED = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")


def source_frames(scan: Scan) -> list[Frame]:
    """The frame of each slice, read again, since a Scan holds no patient's identity."""
    by_file = {}
    for file in dict.fromkeys(file for file, _ in scan.dicom_frames):
        header = read_header(existing(file))
        if missing := [keyword for keyword in _NEEDED if not header.get(keyword)]:
            raise InputError(f"{file} has no {missing[0]} to refer to; choose another format.")
        for keyword in PIXEL_KEYWORDS:
            header.pop(keyword, None)
        with decoding(file):
            by_file[file] = frames_of(file, header)
    frames = [frame for file, i in scan.dicom_frames for frame in by_file[file][i : i + 1]]
    origins = scan.geometry.origins
    positions = [frame.position for frame in frames if frame.position is not None]
    moved = origins is not None and not np.array_equal(positions, origins)
    if moved or len(frames) != len(scan.dicom_frames):
        raise InputError(f"The files of {scan.name} have changed; choose another format.")
    return frames


def item_of(**attributes: Any) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item


def reference_to(frame: Frame) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = frame.header.SOPClassUID
    item.ReferencedSOPInstanceUID = frame.header.SOPInstanceUID
    if frame_count(frame.header) > 1:
        item.ReferencedFrameNumber = frame.index + 1
    return item


def identity_of(frame: Frame) -> Dataset:
    """The attributes of the patient and the study, as text that can be written in UTF-8."""
    identity = Dataset()
    for tag in list(frame.header.keys()):
        if tag.group in (0x0008, 0x0010, 0x0012, 0x0020) and tag != "SpecificCharacterSet":
            element = frame.header[tag]
            if element.VR != "SQ":
                is_name = element.VR == "PN" and element.VM == 1
                identity.add_new(tag, element.VR, str(element.value) if is_name else element.value)
    return identity


def new_instance() -> dict[str, Any]:
    """The arguments with which highdicom starts a series of one file."""
    return {
        "series_instance_uid": uid.generate_uid(None),
        "sop_instance_uid": uid.generate_uid(None),
        "series_number": 300,
        "instance_number": 1,
        "series_description": "TransGUNet segmentation (research use)",
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": version(PRODUCT),
        "device_serial_number": "0",
        "specific_character_set": UTF_8,
    }


@contextmanager
def encoding(scan: Scan) -> Iterator[None]:
    """The libraries' warnings and errors about a header quote it, and so may name the patient."""
    try:
        with quiet():
            yield
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"The header of {scan.name} is not valid enough to refer to; choose another format."
        ) from error
