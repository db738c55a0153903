"""Sorting DICOM files into stacks of parallel frames."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydicom import Dataset

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.dicom.frames import Frame, frames_of
from napari_transgunet.scans.dicom.headers import (
    frame_count,
    holds_image,
    read_header,
    stands_alone,
)

# Scanners round the direction cosines and the spacing differently from slice to slice.
_ROUNDING = 1e-4


@dataclass(eq=False)
class Stack:
    """The frames of one series that share a size, a spacing and an orientation."""

    frames: list[Frame]
    faults: list[InputError] = field(default_factory=list)
    """About the unreadable files that may belong to it."""

    @property
    def header(self) -> Dataset:
        return self.frames[0].header

    @property
    def series_uid(self) -> str:
        return str(self.header.get("SeriesInstanceUID", ""))


def stacks_in(files: Iterable[Path]) -> tuple[list[Stack], list[InputError]]:
    """The stacks, in an order that does not depend on file names, and every file's fault."""
    groups: dict[tuple[object, ...], list[Stack]] = defaultdict(list)
    faults: dict[Path, InputError] = {}
    for file in files:
        try:
            header = read_header(file)
            with decoding(file):
                if holds_image(header):
                    _add(frames_of(file, header), groups[_group(file, header)])
        except InputError as fault:
            faults[file] = fault
    stacks = [stack for group in groups.values() for stack in group]
    for stack in stacks if faults else ():
        is_whole = stands_alone(stack.header) or frame_count(stack.header) == len(stack.frames) > 1
        folders = set() if is_whole else {frame.path.parent for frame in stack.frames}
        stack.faults = [fault for file, fault in faults.items() if file.parent in folders]
    return sorted(stacks, key=_order), list(faults.values())


def _group(file: Path, header: Dataset) -> tuple[object, ...]:
    shared = ("SeriesInstanceUID", "PatientID", "Rows", "Columns", "SamplesPerPixel")
    return (*(header.get(keyword) for keyword in shared), stands_alone(header) and file)


def _add(frames: list[Frame], stacks: list[Stack]) -> None:
    for frame in frames:
        for stack in stacks:
            if are_parallel(stack.frames[0], frame):
                stack.frames.append(frame)
                break
        else:
            stacks.append(Stack([frame]))


def are_parallel(one: Frame, other: Frame) -> bool:
    """Whether they share an orientation and a spacing."""
    return _alike(one.orientation, other.orientation) and _alike(one.spacing, other.spacing)


def _alike(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    if one is None or other is None:
        return one is other
    return bool(np.abs(one - other).max() <= _ROUNDING * 1.01)


def whole_number(header: Dataset, keyword: str) -> int:
    """A number to sort by; 0 where it is absent or is no number."""
    value = header.get(keyword)
    return int(value) if isinstance(value, int | float) else 0


def _order(stack: Stack) -> tuple[object, ...]:
    header = stack.header
    with decoding(stack.frames[0].path):
        return (
            str(header.get("PatientID")),
            str(header.get("StudyInstanceUID")),
            whole_number(header, "SeriesNumber"),
            stack.series_uid,
            min(whole_number(frame.header, "InstanceNumber") for frame in stack.frames),
        )
