"""A scan and its mask as slices along one axis, and the changes that tools make to them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.scan import Scan

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Change:
    box: Box
    """On the scan's grid."""
    ids: np.ndarray
    changed: np.ndarray
    """Where `ids` differ from the mask as the tool found it."""

    def onto(self, labels: np.ndarray, protected: np.ndarray | bool = False) -> np.ndarray:
        """What `box` is to hold. Whatever else has happened to the mask meanwhile stays."""
        return np.where(self.changed & np.logical_not(protected), self.ids, labels[self.box])


class Stack:
    """It shares the arrays' memory and never writes to them. A picture is a stack of one."""

    def __init__(
        self,
        scan: Scan,
        labels: np.ndarray,
        axis: int = 0,
        window: tuple[float, float] | None = None,
    ) -> None:
        """Values outside the `window` are seen as its ends."""
        if axis not in range(3 if scan.is_volume else 1):
            raise InputError(f"There is no axis {axis}; a picture has 0, and a volume 0, 1 and 2.")
        self.axis, self.window, self._is_volume = axis, window, scan.is_volume
        self.pixels, self.labels = self.turned(scan.array), self.turned(labels)
        steps = list(scan.geometry.proportions)
        across = steps.pop(axis) if scan.is_volume else 1.0
        self.steps = np.array([across, *steps])
        """Lengths between slices, rows and columns: in mm where the spacing is known."""

    def turned(self, array: np.ndarray) -> np.ndarray:
        """An array on the scan's grid as (slices, rows, columns)."""
        return np.moveaxis(array, self.axis, 0) if self._is_volume else array[None]

    def locate(self, indices: np.ndarray) -> tuple[int, np.ndarray]:
        """The slice that (N, 2 or 3) indices of the scan lie on, and their rows and columns."""
        if not self._is_volume:
            return 0, indices
        if np.ptp(indices[:, self.axis]):
            raise InputError(f"The points lie on several slices along axis {self.axis}; use one.")
        return int(indices[0, self.axis]), np.delete(indices, self.axis, 1)

    def holding(self, label: int) -> list[int]:
        """The slices that hold any of this label."""
        return [number for number, plane in enumerate(self.labels) if (plane == label).any()]

    def check(self, number: int) -> int:
        if not 0 <= number < len(self.labels):
            raise InputError(f"There is no slice {number}; the last is {len(self.labels) - 1}.")
        return number

    def change(self, box: Box, redraw: Callable[[np.ndarray], object]) -> Change:
        """`redraw` alters a copy of the ids in a box of (slices, rows, columns)."""
        before = self.labels[box].copy()
        ids = before.copy()
        redraw(ids)
        changed = ids != before
        if not self._is_volume:
            return Change(box[1:], ids[0], changed[0])
        order = np.argsort([self.axis, *np.delete(range(3), self.axis)])
        return Change(tuple(box[n] for n in order), ids.transpose(order), changed.transpose(order))

    def unchanged(self) -> Change:
        return self.change((slice(0, 1), slice(0, 0), slice(0, 0)), lambda ids: None)
