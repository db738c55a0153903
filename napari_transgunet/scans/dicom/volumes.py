"""Ordering a stack's frames into volumes, of which there are several where positions repeat."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.stacks import Stack, whole_number
from napari_transgunet.scans.geometry import TOLERANCE_MM

_DIMENSIONS = {
    "time point": ("FrameContentSequence", "TemporalPositionIndex"),
    "time": ("", "TemporalPositionIdentifier"),
    "echo": ("", "EchoNumbers"),
    "echo time": ("MREchoSequence", "EffectiveEchoTime"),
    "b-value": ("MRDiffusionSequence", "DiffusionBValue"),
    "stack": ("FrameContentSequence", "StackID"),
    "frame type": ("MRImageFrameTypeSequence", "FrameType"),
    "type": ("", "ImageType"),
    "acquisition": ("", "AcquisitionNumber"),
    "trigger time": ("", "TriggerTime"),
}
"""What can tell apart the frames at one position, the most trustworthy first."""


def volumes_of(stack: Stack) -> dict[str, list[Frame]]:
    """Each volume's frames in order along row x column, under words that tell it from the rest."""
    frames = _without_copies(sorted(stack.frames, key=_acquired))
    if frames[0].position is None:
        return {"": frames}
    planes = planes_of(frames)
    count = max(map(len, planes))
    if count == 1:
        return {"": [plane[0] for plane in planes]}
    if volumes := _by_dimensions(planes, count):
        return volumes
    if any(len(plane) != count for plane in planes):
        odd = min(planes, key=len)[0].path
        raise InputError(
            f"The series of {odd} has more images at some positions than at others, with nothing "
            "to tell them apart; export it again in full."
        )
    return {f"{i + 1} of {count}": [plane[i] for plane in planes] for i in range(count)}


def _acquired(frame: Frame) -> tuple[int, int]:
    return whole_number(frame.header, "InstanceNumber"), frame.index


def _without_copies(frames: list[Frame]) -> list[Frame]:
    unique: dict[object, Frame] = {}
    for frame in frames:
        # Some anonymisers give every file the same identifier.
        place = None if frame.position is None else frame.position.tobytes()
        identifier = frame.header.get("SOPInstanceUID") or frame.path
        unique.setdefault((identifier, _acquired(frame), place), frame)
    return list(unique.values())


def planes_of(frames: list[Frame]) -> list[list[Frame]]:
    """Parallel frames, grouped by their plane and ordered along row x column."""
    depths = np.array([frame.position for frame in frames]) @ frames[0].normal
    order = np.argsort(depths)
    starts = np.flatnonzero(np.diff(depths[order]) > TOLERANCE_MM) + 1
    return [[frames[index] for index in sorted(plane)] for plane in np.split(order, starts)]


def _by_dimensions(planes: list[list[Frame]], count: int) -> dict[str, list[Frame]]:
    """Split by the fewest attributes that give `count` volumes with no repeated position."""
    values = {
        name: {frame: str(frame.get(*where)) for plane in planes for frame in plane}
        for name, where in _DIMENSIONS.items()
    }
    varying = [name for name in values if len(set(values[name].values())) > 1]
    for size in range(1, len(varying) + 1):
        for names in combinations(varying, size):
            volumes: dict[str, list[Frame]] = defaultdict(list)
            for plane in planes:
                keys = [", ".join(f"{n} {values[n][frame]}" for n in names) for frame in plane]
                if len(set(keys)) < len(plane):
                    break
                for key, frame in zip(keys, plane, strict=True):
                    volumes[key].append(frame)
            else:
                if len(volumes) == count:
                    return dict(sorted(volumes.items(), key=lambda v: min(map(_acquired, v[1]))))
    return {}
