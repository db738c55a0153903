"""One picture of a DICOM file, whether the file holds one or many."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset

from napari_transgunet.scans.decoding import check_size, damaged
from napari_transgunet.scans.dicom.headers import frame_count


@dataclass(eq=False)
class Frame:
    path: Path
    header: Dataset
    index: int
    position: np.ndarray | None = None
    """The centre of the first pixel, in LPS."""
    orientation: np.ndarray | None = None
    """(2, 3): the directions towards the next column and the next row."""
    spacing: np.ndarray | None = None
    """Millimetres between rows and between columns."""

    def get(self, group: str, keyword: str) -> Any:
        """An attribute from the frame's functional groups, the shared ones or the file itself."""
        for name, index in (
            ("PerFrameFunctionalGroupsSequence", self.index),
            ("SharedFunctionalGroupsSequence", 0),
        ):
            if name in self.header and (groups := self.header[name].value):
                items = groups[index].get(group)
                if items and keyword in items[0]:
                    return items[0].get(keyword)
        return self.header.get(keyword)

    def numbers(self, group: str, keyword: str) -> np.ndarray:
        """A numeric attribute's values; empty if it is absent."""
        value = self.get(group, keyword)
        return np.array([] if value is None or value == "" else value, dtype=float, ndmin=1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    @property
    def is_placed(self) -> bool:
        return not (self.position is None or self.orientation is None or self.spacing is None)

    @property
    def normal(self) -> np.ndarray:
        assert self.orientation is not None
        normal = np.cross(*self.orientation)
        return normal / np.linalg.norm(normal)


def frames_of(path: Path, header: Dataset) -> list[Frame]:
    """Every frame of a file, in stored order."""
    count = frame_count(header)
    check_size(path, (count, header.Rows, header.Columns))
    if count > path.stat().st_size:
        raise damaged(path)
    frames = [Frame(path, header, index) for index in range(count)]
    for frame in frames:
        spacing = frame.numbers("PixelMeasuresSequence", "PixelSpacing")
        if len(spacing) == 2 and (spacing > 0).all():
            frame.spacing = spacing
        orientation = frame.numbers("PlaneOrientationSequence", "ImageOrientationPatient")
        position = frame.numbers("PlanePositionSequence", "ImagePositionPatient")
        if not np.isfinite([*spacing, *orientation, *position]).all():
            raise damaged(path)
        if len(orientation) == 6 and len(position) == 3 and orientation.any():
            frame.orientation, frame.position = orientation.reshape(2, 3), position
    if count > 1 and not header.get("PerFrameFunctionalGroupsSequence"):
        _spread(frames)
    return frames


def _spread(frames: list[Frame]) -> None:
    """The file's one position is its first frame's. Only a dose grid says where the rest lie."""
    offsets = frames[0].numbers("", "GridFrameOffsetVector")
    for frame in frames:
        if frame.position is not None and len(offsets) == len(frames):
            frame.position = frame.position + frame.normal * (offsets[frame.index] - offsets[0])
        else:
            frame.position = frame.orientation = None
