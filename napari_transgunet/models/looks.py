"""A few numbers on how a scan looks, by which a model is suggested before any network is loaded."""

from collections.abc import Sequence
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from napari_transgunet.models.cropping import thinned
from napari_transgunet.models.preprocessing import Preprocessing, Slicer
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan

_SIDE = 96
_THUMBNAIL = Preprocessing(size=(_SIDE, _SIDE), crop="picture", intensity="percentiles")
_RIM = np.hypot(*np.indices((_SIDE, _SIDE)) / (_SIDE - 1) * 2 - 1)
_TRAITS = 14


def traits(scan: Scan) -> np.ndarray:
    """Colour, the spread of light and dark, and texture, of the middle slice."""
    plane = thinned(scan.array[len(scan.array) // 2] if scan.is_volume else scan.array, 2 * _SIDE)
    small = Scan(plane, Geometry.unplaced(plane.shape[:2]), inverted=scan.inverted)
    pixels = np.broadcast_to(Slicer(small, _THUMBNAIL).frame(0).pixels, (_SIDE, _SIDE, 3))
    grey, (red, green, blue) = pixels.mean(-1), pixels[_RIM < 0.9].mean(0) + 0.02
    smooth = cv2.GaussianBlur(grey, (0, 0), 2)
    down, across = (np.abs(np.diff(grey, axis=axis)).mean() + 1e-3 for axis in (0, 1))
    glints = (pixels.min(-1) - cv2.medianBlur(pixels.min(-1), 5))[_RIM < 0.7]
    return np.array(
        [
            np.log(red / green),
            np.log(green / blue),
            grey[_RIM > 1.25].mean(),
            grey[_RIM < 0.4].mean() - grey[(_RIM > 0.6) & (_RIM < 0.9)].mean(),
            grey[: _SIDE // 3].mean() - grey[-_SIDE // 3 :].mean(),
            np.sqrt((grey < 0.04).mean()),
            np.median(grey),
            np.log(down / across),
            np.log(down + across),
            np.log(np.median(np.abs(grey - smooth)) + 1e-3),
            np.log(np.abs(smooth - smooth[:, ::-1]).mean() + 0.01),
            np.log(np.abs(smooth - smooth[::-1]).mean() + 0.01),
            np.log(np.quantile(glints, 0.995) + 0.01),
            np.log(smooth[(_RIM > 0.6) & (_RIM < 0.9)].std() + 0.01),
        ]
    )


class Look(BaseModel, frozen=True, extra="forbid"):
    """The traits of a model's training scans."""

    centre: tuple[FiniteFloat, ...] = Field(min_length=_TRAITS, max_length=_TRAITS)
    spread: tuple[Annotated[FiniteFloat, Field(gt=0)], ...] = Field(
        min_length=_TRAITS, max_length=_TRAITS
    )

    @classmethod
    def of(cls, seen: Sequence[np.ndarray]) -> Self:
        centre, spread = np.mean(seen, 0).round(2), (np.std(seen, 0) + 0.04).round(2)
        return cls(centre=centre.tolist(), spread=spread.tolist())

    def likeness(self, seen: np.ndarray) -> float:
        """A log-likelihood with heavy tails, so that one odd trait does not decide."""
        offsets = (seen - self.centre) / self.spread
        return float(-(8 * np.log1p(offsets**2 / 15) + np.log(self.spread)).sum())
