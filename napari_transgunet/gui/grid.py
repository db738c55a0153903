"""How a scan's voxels lie in a layer's data."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.scans.orientation import View, axis_letters, radiological_view
from napari_transgunet.scans.scan import Scan

OPPOSITE = dict(zip("RLAPSI", "LRPAIS", strict=True))


@dataclass(frozen=True, eq=False)
class Grid:
    """A layer's data at `lead` is `view.apply(scan.array)`."""

    scan: Scan = field(repr=False)
    view: View
    lead: tuple[int, ...] = ()
    """The scan's index on the axes before the last three, such as its time point."""
    lead_shape: tuple[int, ...] = ()
    level: int = 0
    """Of a multiscale image, the level that is the scan."""
    is_as_filed: bool = True
    """False where reading the scan's files would not give its voxels."""

    @classmethod
    def radiological(cls, scan: Scan) -> Self:
        return cls(scan, radiological_view(scan.geometry))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the data of a layer that lies on this grid."""
        return (*self.lead_shape, *(self.view.shape[axis] for axis in self.view.axes))

    def on_scan(self, data: np.ndarray) -> np.ndarray:
        """A layer's data on the grid of `scan.array`, sharing its memory."""
        return self.view.undo(data[self.lead])

    def to_data(self, array: np.ndarray) -> np.ndarray:
        """A copy of an array on the scan's grid, as a layer's data."""
        data = np.zeros(self.shape, array.dtype)
        self.on_scan(data)[...] = array
        return data

    def as_data(self, stack: np.ndarray) -> np.ndarray:
        """A (*lead_shape, *scan's shape) array as a layer's data, sharing its memory."""
        first, last = range(len(self.lead)), range(-len(self.lead), 0)
        return np.moveaxis(self.view.apply(np.moveaxis(stack, first, last)), last, first)

    def to_layer(self, indices: ArrayLike) -> np.ndarray:
        """(..., ndim) indices of the scan to indices of the layer."""
        seen = self.view.from_scan(indices)
        lead = np.broadcast_to(np.array(self.lead, seen.dtype), (*seen.shape[:-1], len(self.lead)))
        return np.concatenate([lead, seen], axis=-1)

    def to_scan(self, indices: ArrayLike) -> np.ndarray:
        return self.view.to_scan(np.asarray(indices)[..., len(self.lead) :])

    def layer_axis(self, scan_axis: int) -> int:
        return len(self.lead) + self.view.axes.index(scan_axis)

    @property
    def letters(self) -> dict[int, str]:
        """Where each axis of the layer points in the patient; empty if unknown."""
        return {
            self.layer_axis(axis): (
                OPPOSITE[letter] if self.view.axes.index(axis) in self.view.flipped else letter
            )
            for axis, letter in enumerate(axis_letters(self.scan.geometry))
        }
