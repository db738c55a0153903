"""From a scan's slices to a network's frames, and back. Training and inference share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, Field, model_validator

from napari_transgunet.errors import InputError
from napari_transgunet.models.cropping import BOXES, Box, percentiles, thinned
from napari_transgunet.scans.orientation import View, radiological_view, stored_view
from napari_transgunet.scans.scan import Scan

LONGEST_SIDE = 1536
Side = Annotated[int, Field(ge=32, le=LONGEST_SIDE)]
PLANES = ("axial", "coronal", "sagittal")

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    size: tuple[Side, Side] = (352, 352)
    """The rows and columns of a frame."""
    plane: Literal["stored", "axial", "coronal", "sagittal"] = "stored"
    """Slices as the file holds them, or those of this plane in the radiological view."""
    context: int = Field(default=0, ge=0, le=8)
    """For grey scans: the slices this far before and after fill the other two channels."""
    crop: Literal["none", "body", "picture"] = "none"
    """Each slice is cut to the body, or freed of the black border around the picture."""
    intensity: Literal["range", "percentiles"] = "range"
    """What becomes 0 and 1: the ends of 8 bits (else of the slice), or its 0.5th and 99.5th
    percentiles."""
    hounsfield_window: tuple[float, float] | None = None
    """A scan in Hounsfield units is first clipped to this."""
    colour: bool = True

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if (window := self.hounsfield_window) and not -np.inf < window[0] < window[1] < np.inf:
            raise ValueError("hounsfield_window is the lowest value and then the highest")
        return self


@dataclass(frozen=True)
class Frame:
    """What the network sees of one slice."""

    pixels: np.ndarray
    """(rows, columns, 1 or 3), float32 from 0 to 1."""
    box: Box
    """The rows and columns of the slice that it covers."""

    @property
    def extent(self) -> tuple[int, int]:
        """The size of `box`."""
        rows, columns = self.box
        return rows.stop - rows.start, columns.stop - columns.start


class Slicer:
    """A scan as a stack of slices in the model's plane. A picture is a stack of one."""

    def __init__(self, scan: Scan, settings: Preprocessing) -> None:
        self.scan, self.settings = scan, settings
        choose_view = stored_view if settings.plane == "stored" else radiological_view
        self.view: View = choose_view(scan.geometry)
        if len(self.view.letters) == 3:
            self.view = self.view.across(PLANES.index(settings.plane))
        lengths = [scan.geometry.shape[axis] for axis in self.view.axes]
        if scan.is_volume and 1 in lengths:  # One slice, stored along another axis.
            self.view = self.view.across(lengths.index(1))
        self._slices = self.stack(scan.array)
        wanted = settings.hounsfield_window
        self.window = wanted if wanted and self._in_hounsfield_units() else None
        """The settings' Hounsfield window, if it applies to this scan."""

    def __len__(self) -> int:
        return len(self._slices)

    def stack(self, array: np.ndarray) -> np.ndarray:
        """An array on the scan's grid as (slices, rows, columns), sharing its memory."""
        seen = self.view.apply(array)
        return seen if self.scan.is_volume else seen[None]

    def number(self, index: int) -> int:
        """The place in the stack of a slice that is counted along the scan's own axis."""
        if not 0 <= index < len(self):
            raise InputError(f"There is no slice {index}; give one from 0 to {len(self) - 1}.")
        return len(self) - 1 - index if self.scan.is_volume and 0 in self.view.flipped else index

    def box(self, number: int) -> Box:
        """The part of a slice that its frame covers."""
        return BOXES[self.settings.crop](self._values(number))

    def frame(self, number: int) -> Frame:
        pixels = self._values(number)
        box = BOXES[self.settings.crop](pixels)
        low, high = self._range(pixels[box])
        small = resample(pixels[box], self.settings.size).astype(np.float32, copy=False)
        if (reach := self.settings.context) and small.ndim == 2:
            numbers = np.clip([number - reach, number + reach], 0, len(self) - 1)
            before, after = (resample(self._values(n)[box], self.settings.size) for n in numbers)
            small = np.dstack([before, small, after])
        scaled = ((small - low) / (high - low or 1)).clip(0, 1)
        return Frame(np.atleast_3d(1 - scaled if self.scan.inverted else scaled), box)

    def width(self) -> float | None:
        """In mm, of the widest of a few slices as they are cropped. None if spacing is unknown."""
        if not (step := self.scan.geometry.spacing[self.view.axes[-1]]):
            return None
        boxes = (self.box(n)[1] for n in self._spread(5))
        return step * max(box.stop - box.start for box in boxes)

    def gaps(self) -> np.ndarray:
        """In mm, from each slice of the stack to the next. Infinite if spacing is unknown."""
        geometry, axis = self.scan.geometry, self.view.axes[0]
        if geometry.spacing[axis]:
            return np.full(len(self) - 1, geometry.proportions[axis])
        if geometry.origins is None:
            return np.full(len(self) - 1, np.inf)
        origins = geometry.origins[[self.number(index) for index in range(len(self))]]
        return np.linalg.norm(np.diff(origins, axis=0), axis=1)

    def sample(self) -> np.ndarray:
        """Some thousands of stored values from all over the scan."""
        return np.stack([thinned(np.asarray(self._slices[n]), 64) for n in self._spread(7)])

    def _spread(self, count: int) -> list[int]:
        return np.unique(np.linspace(0, len(self) - 1, count).astype(int)).tolist()

    def _values(self, number: int) -> np.ndarray:
        pixels = np.asarray(self._slices[number])
        if self.settings.colour and self.scan.is_rgb and _is_large_photograph(pixels):
            return pixels[..., :3]  # It is quicker to shrink first, and rounding is then harmless.
        pixels = finite(pixels)
        if self.scan.is_rgb:
            pixels = pixels[..., :3] if self.settings.colour else pixels[..., :3] @ _LUMA
        return pixels.clip(*self.window, out=pixels) if self.window else pixels

    def _range(self, pixels: np.ndarray) -> tuple[float, float]:
        if self.settings.intensity == "percentiles":
            return percentiles(thinned(pixels, 96))
        if self.scan.array.dtype == np.uint8:
            return 0, 255
        return self.window or (float(pixels.min()), float(pixels.max()))

    def _in_hounsfield_units(self) -> bool:
        """Most files do not name their units. Air or fat well below zero, with tissue just above
        it, marks them, also where the scan was already clipped to a soft-tissue window."""
        if self.scan.modality not in (None, "CT") or self.scan.is_rgb:
            return False
        values = self.sample()
        tissue = values[values > -40]
        return bool((values < -40).mean() > 0.05 and tissue.size and np.median(tissue) < 200)


def _is_large_photograph(pixels: np.ndarray) -> bool:
    return pixels.dtype == np.uint8 and pixels.shape[0] * pixels.shape[1] > 2e6


def as_batch(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The pixels of frames as a network's (N, 3, H, W) input."""
    batch = np.empty((len(pictures), 3, *pictures[0].shape[:2]), np.float32)
    for place, pixels in zip(batch, pictures, strict=True):
        place[:] = np.atleast_3d(pixels).transpose(2, 0, 1)
    return batch


def finite(stored: np.ndarray) -> np.ndarray:
    """A float32 copy in which NaN and infinity are the lowest value."""
    pixels = stored.astype(np.float32, order="C")
    if stored.dtype.kind == "f" and not (usable := np.isfinite(pixels)).all():
        pixels[~usable] = pixels[usable].min() if usable.any() else 0
    return pixels


def resample(pixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize to (rows, columns), edge to edge, averaging where both sides shrink."""
    shrinks = size[0] <= pixels.shape[0] and size[1] <= pixels.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(pixels, size[::-1], interpolation=method)
