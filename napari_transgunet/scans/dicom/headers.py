"""The header of one DICOM file."""

from pathlib import Path

import pydicom
from pydicom import Dataset, uid

from napari_transgunet.scans.decoding import damaged, decoding

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")

_LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
_MASK_CLASSES = (uid.SegmentationStorage, _LABEL_MAP_STORAGE, uid.RTStructureSetStorage)


def read_header(path: Path) -> Dataset:
    """The data set. Its pixels stay on disk until they are asked for."""
    with decoding(path):
        header = pydicom.dcmread(path, defer_size=4096, force=True)
        if "TransferSyntaxUID" not in header.file_meta:
            implicit, little = header.original_encoding
            explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
            header.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if implicit else explicit
            )
        if not (_has_pixels(header) or _needs_no_pixels(header)):
            raise damaged(path)
    return header


def sop_class(header: Dataset) -> uid.UID:
    return uid.UID(
        header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""
    )


def holds_mask(header: Dataset) -> bool:
    """Whether it is a segmentation or a structure set."""
    return sop_class(header) in _MASK_CLASSES


def holds_image(header: Dataset) -> bool:
    return _has_pixels(header) and not holds_mask(header)


def stands_alone(header: Dataset) -> bool:
    """Whether the file is a photograph, projection or clip, which is never a slice of a volume."""
    if "ImagePositionPatient" in header or "PerFrameFunctionalGroupsSequence" in header:
        return False
    return frame_count(header) > 1 or header.get("Modality") not in ("CT", "MR", "PT")


def frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def _needs_no_pixels(header: Dataset) -> bool:
    """Whether it is a report, plan, directory or spectrum, and not an image that was cut short."""
    if "DirectoryRecordSequence" in header or "SpectroscopyData" in header:
        return True
    # The instance's identifier follows the class, which is therefore whole.
    is_identified = "SOPInstanceUID" in header and sop_class(header)
    return bool(is_identified) and not (
        "Image Storage" in sop_class(header).name or "Rows" in header
    )


def _has_pixels(header: Dataset) -> bool:
    return any(keyword in header for keyword in PIXEL_KEYWORDS)
