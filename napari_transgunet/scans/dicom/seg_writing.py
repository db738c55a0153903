"""A mask as a binary DICOM-SEG."""

from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.valuerep import format_number_as_ds

from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.seg_reading import ID_PREFIX
from napari_transgunet.scans.dicom.sources import (
    PRODUCT,
    encoding,
    identity_of,
    item_of,
    new_instance,
    reference_to,
    source_frames,
)
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.scan import Scan

_CHECKED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "ReferringPhysicianName"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
"""highdicom refuses a source in which one of these is absent or malformed, as many are."""


def write(mask: Mask, scan: Scan, path: Path) -> None:
    labels = mask.labels or (Label.numbered(1),)
    numbers = np.zeros(labels[-1].id + 1, np.min_scalar_type(len(labels)))
    numbers[[label.id for label in labels]] = range(1, len(labels) + 1)
    with encoding(scan):
        frames = source_frames(scan)
        instance = new_instance()
        segmentation = hd.seg.Segmentation(
            _stand_ins(frames, scan),
            numbers[mask.array],
            "BINARY",
            [_described(n, label, instance) for n, label in enumerate(labels, start=1)],
            content_label="SEGMENTATION",
            **instance,
        )
        segmentation.copy_patient_and_study_information(identity_of(frames[0]))
        _refer_to_sources(segmentation, frames)
        segmentation.save_as(path)


def _described(number: int, label: Label, instance: dict) -> hd.seg.SegmentDescription:
    algorithm = hd.AlgorithmIdentificationSequence(
        PRODUCT, codes.DCM.ArtificialIntelligence, instance["software_versions"]
    )
    description = hd.seg.SegmentDescription(
        number,
        label.one_line_name[:64],
        codes.SCT.Tissue,
        codes.SCT.Tissue,
        "SEMIAUTOMATIC",
        algorithm,
        display_color=hd.color.CIELabColor.from_rgb(*label.rgb),
    )
    description.SegmentDescription = f"{ID_PREFIX}{label.id}"
    return description


def _stand_ins(frames: list[Frame], scan: Scan) -> list[Dataset]:
    """A plain image for each slice, identified by its number.

    highdicom takes neither a part of a multi-frame file, nor several such files, nor slices whose
    orientations were rounded differently.
    """
    first = frames[0]
    shared = item_of(**dict.fromkeys(_CHECKED, ""))
    shared.StudyInstanceUID = first.header.StudyInstanceUID
    shared.SeriesInstanceUID = first.header.SeriesInstanceUID
    shared.Rows, shared.Columns = first.shape
    shared.SOPClassUID = uid.SecondaryCaptureImageStorage
    shared.LossyImageCompression = first.header.get("LossyImageCompression") or "00"
    if first.is_placed:
        shared.SOPClassUID = uid.CTImageStorage
        shared.FrameOfReferenceUID = first.header.get("FrameOfReferenceUID") or uid.generate_uid()
        shared.ImageOrientationPatient = _decimals(first.orientation)
        thickness = first.numbers("PixelMeasuresSequence", "SliceThickness")
        shared.SliceThickness = _decimals([*thickness, (1, *scan.geometry.proportions)[-3]])[0]
    if first.spacing is not None:
        shared.PixelSpacing = _decimals(first.spacing)
    images = [Dataset() for _ in frames]
    for number, (image, frame) in enumerate(zip(images, frames, strict=True)):
        image.update(shared)
        image.SOPInstanceUID = str(number)
        if first.is_placed:
            image.ImagePositionPatient = _decimals(frame.position)
    return images


def _decimals(values: object) -> list[str]:
    return [format_number_as_ds(float(value)) for value in np.ravel(np.asarray(values))]


def _refer_to_sources(segmentation: Dataset, frames: list[Frame]) -> None:
    """Turn the references to stand-ins into references to the real frames."""
    # The segments of one slice share their reference.
    references = {
        id(item): item
        for groups in segmentation.PerFrameFunctionalGroupsSequence
        for item in groups.DerivationImageSequence[0].SourceImageSequence
    }
    for item in references.values():
        item.update(reference_to(frames[int(item.ReferencedSOPInstanceUID)]))
    files = [reference_to(frame) for frame in {frame.path: frame for frame in frames}.values()]
    for item in files:
        item.pop("ReferencedFrameNumber", None)
    segmentation.SourceImageSequence = files
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = files
