"""The geometry of a volume's frames, and what the user should know about it."""

from collections.abc import Sequence

import numpy as np

from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.geometry import Geometry

_CENTIMETRES = 3
"""The code of that unit in an ultrasound region."""


def geometry_of(frames: Sequence[Frame]) -> tuple[Geometry, list[str]]:
    """For frames in slice order."""
    first = frames[0]
    shape = (len(frames), *first.shape) if len(frames) > 1 else first.shape
    if not first.is_placed:
        spacing, notes = _pixel_spacing(first)
        if len(frames) > 1:
            notes.append("The frames have no patient position; they may be moments in time.")
        return Geometry.unplaced(shape, (None, *spacing)[-len(shape) :]), notes
    geometry = Geometry.from_slices(
        shape, np.array([frame.position for frame in frames]), *steps_of(first)
    )
    notes = []
    if geometry.affine is None:
        gaps = np.diff(np.array([frame.position for frame in frames]) @ first.normal)
        notes.append(
            f"The slices are unevenly spaced ({gaps.min():.3g} to {gaps.max():.3g} mm apart), so "
            "some may be missing; each keeps its true position."
        )
    if geometry.tilt >= 0.5:
        notes.append(f"The slices are tilted by {geometry.tilt:.1f} degrees and kept as acquired.")
    return geometry, notes


def steps_of(frame: Frame) -> np.ndarray:
    """(2, 3): the moves to the next row and the next column of a placed frame."""
    assert frame.orientation is not None
    assert frame.spacing is not None
    return frame.orientation[::-1] * frame.spacing[:, None]


def _pixel_spacing(frame: Frame) -> tuple[Sequence[float | None], list[str]]:
    if frame.spacing is not None:
        return frame.spacing.tolist(), []
    if regions := frame.header.get("SequenceOfUltrasoundRegions"):
        return _ultrasound_spacing(frame, regions)
    spacing = frame.numbers("FramePixelDataPropertiesSequence", "ImagerPixelSpacing")
    if len(spacing) == 2 and (spacing > 0).all():
        return spacing.tolist(), ["Sizes are those at the detector, larger than in the patient."]
    return (None, None), []


def _ultrasound_spacing(
    frame: Frame, regions: Sequence
) -> tuple[Sequence[float | None], list[str]]:
    spatial = [
        region
        for region in regions
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        and region.get("PhysicalDeltaX")
        and region.get("PhysicalDeltaY")
    ]
    if not spatial:
        return (None, None), []
    spacings = 10 * np.abs([(region.PhysicalDeltaY, region.PhysicalDeltaX) for region in spatial])
    if not np.allclose(spacings, spacings[0], rtol=1e-3):
        return (None, None), ["The ultrasound regions differ in scale, so sizes are in pixels."]
    rows, columns = frame.shape
    if any(
        region.get("RegionLocationMaxX1", 0) > columns
        or region.get("RegionLocationMaxY1", 0) > rows
        for region in spatial
    ):
        note = "The calibrated region runs past the picture, so sizes in mm may be wrong."
    else:
        note = "Sizes in mm hold only inside the calibrated ultrasound region."
    return spacings[0].tolist(), [note]
