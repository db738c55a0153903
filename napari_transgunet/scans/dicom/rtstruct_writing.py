"""A mask as an RTSTRUCT, whose contours run between the pixels inside and those outside."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from highdicom import SOPClass
from pydicom import Dataset, uid
from skimage.measure import find_contours

from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.sources import (
    encoding,
    identity_of,
    item_of,
    new_instance,
    reference_to,
    source_frames,
)
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.scan import Scan

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"


def write(mask: Mask, scan: Scan, path: Path) -> None:
    with encoding(scan):
        frames = source_frames(scan)
        header = frames[0].header
        space = header.get("FrameOfReferenceUID") or uid.generate_uid()
        # Implicit VR, because the explicit form cannot hold a contour of over 64 kB.
        structures = SOPClass(
            study_instance_uid=header.StudyInstanceUID,
            sop_class_uid=uid.RTStructureSetStorage,
            modality="RTSTRUCT",
            transfer_syntax_uid=uid.ImplicitVRLittleEndian,
            **new_instance(),
        )
        structures.copy_patient_and_study_information(identity_of(frames[0]))
        structures.update(
            item_of(
                OperatorsName="",
                FrameOfReferenceUID=space,
                PositionReferenceIndicator="",
                StructureSetLabel="TransGUNet",
                StructureSetDate=structures.InstanceCreationDate,
                StructureSetTime=structures.InstanceCreationTime,
                ReferencedFrameOfReferenceSequence=[_referenced_space(frames, space)],
                ApprovalStatus="UNAPPROVED",
            )
        )
        _add_structures(structures, mask, scan, frames)
        structures.save_as(path)


def _referenced_space(frames: list[Frame], space: str) -> Dataset:
    header = frames[0].header
    series = item_of(
        SeriesInstanceUID=header.SeriesInstanceUID,
        ContourImageSequence=[reference_to(frame) for frame in frames],
    )
    study = item_of(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=header.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return item_of(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])


def _add_structures(structures: Dataset, mask: Mask, scan: Scan, frames: list[Frame]) -> None:
    structures.StructureSetROISequence = [
        item_of(
            ROINumber=label.id,
            ReferencedFrameOfReferenceUID=structures.FrameOfReferenceUID,
            ROIName=label.one_line_name[:64],
            ROIGenerationAlgorithm="SEMIAUTOMATIC",
        )
        for label in mask.labels
    ]
    structures.ROIContourSequence = [
        item_of(
            ReferencedROINumber=label.id,
            ROIDisplayColor=list(label.rgb),
            ContourSequence=list(_contours(mask.array, label.id, scan, frames)),
        )
        for label in mask.labels
    ]
    structures.RTROIObservationsSequence = [
        item_of(
            ObservationNumber=label.id,
            ReferencedROINumber=label.id,
            RTROIInterpretedType="",
            ROIInterpreter="",
        )
        for label in mask.labels
    ]


def _contours(ids: np.ndarray, id: int, scan: Scan, frames: list[Frame]) -> Iterator[Dataset]:
    for index, plane in enumerate(ids.reshape(len(frames), *ids.shape[-2:])):
        for outline in _outlines(plane == id):
            indices = np.column_stack([np.full(len(outline), index), outline])
            points = scan.to_lps(indices[:, -ids.ndim :])
            yield item_of(
                ContourImageSequence=[reference_to(frames[index])],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=points.round(4).ravel().tolist(),
            )


def _outlines(inside: np.ndarray) -> Iterator[np.ndarray]:
    """(corners, 2) for every area and every hole."""
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if not len(rows):
        return
    box = inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    for closed in find_contours(np.pad(box, 1), 0.5):
        moves = np.diff(closed, axis=0)
        turns = (moves != np.roll(moves, 1, axis=0)).any(axis=1)
        yield closed[:-1][turns] + (rows[0] - 1, columns[0] - 1)
