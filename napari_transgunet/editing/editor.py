"""The correcting tools for Python programs, on a mask of their own with undo."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.editing import refining, slices, tidying
from napari_transgunet.editing.clicks import Clicker
from napari_transgunet.editing.glimpse import Hint
from napari_transgunet.editing.stack import Change, Stack
from napari_transgunet.errors import InputError
from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import Slicer
from napari_transgunet.scans.scan import Scan


class ClickEditor:
    """Each method is one step to undo. Indices are those of `scan.array`, and in a volume a hint
    changes only its own slice along `axis`. Where `slice` is optional, none means all."""

    def __init__(
        self,
        scan: Scan,
        labels: ArrayLike | None = None,
        model: Model | None = None,
        protected: ArrayLike | None = None,
        axis: int = 0,
    ) -> None:
        """`labels` is copied. Voxels that are `protected` never change, even if clicked. With a
        `model`, a CT is seen through that model's window."""
        shape = scan.geometry.shape
        given = np.zeros(shape, np.uint8) if labels is None else _on_grid(labels, shape, "labels")
        self.scan, self.axis = scan, axis
        self.labels = given.astype(np.uint8)
        if (self.labels != given).any():
            raise InputError("The labels must be whole numbers from 0 to 255; renumber them.")
        self._protected = None if protected is None else _on_grid(protected, shape, "protected")
        self._window = Slicer(scan, model.card.preprocessing).window if model else None
        self._clicker = Clicker()
        self._undo: list[Change] = []
        refining.warm_up()

    def click(self, index: ArrayLike, label: int = 1, positive: bool = True) -> None:
        """Add the region around `index` to the label, or remove it from the label."""
        self.scribble([np.asarray(index)], label, positive)

    def scribble(self, indices: ArrayLike, label: int = 1, positive: bool = True) -> None:
        """The same for a path of (N, 2 or 3) indices."""
        number, points = self._stack.locate(self._inside(indices))
        self._hint(number, label, Hint(points, positive))

    def box(self, start: ArrayLike, end: ArrayLike, label: int = 1, positive: bool = True) -> None:
        """Add the structure between two opposite corners, or clear the label between them."""
        number, points = self._stack.locate(self._inside([np.asarray(start), np.asarray(end)]))
        self._hint(number, label, Hint(np.sort(points, axis=0), positive, is_box=True))

    def carry(self, slice: int, label: int = 1, stops: Collection[int] = ()) -> None:
        """Follow the label from this slice both ways, until it ends or meets one of `stops`."""
        self._apply(slices.carry(self._stack, slice, _id(label), stops))

    def fill_between(self, label: int = 1, drawn: Sequence[int] | None = None) -> None:
        """Redraw the label between the `drawn` slices, by default those that hold it."""
        if drawn is None:
            drawn = self._stack.holding(label)
        self._apply(slices.fill_between(self._stack, drawn, _id(label)))

    def keep_largest(self, label: int = 1, slice: int | None = None) -> None:
        self._apply(tidying.keep_largest(self._stack, _id(label), slice))

    def remove_piece(self, index: ArrayLike) -> None:
        number, ((row, column),) = self._stack.locate(self._inside([np.asarray(index)]))
        self._apply(tidying.remove_piece(self._stack, (number, row, column)))

    def fill_holes(self, label: int = 1, slice: int | None = None) -> None:
        self._apply(tidying.fill_holes(self._stack, _id(label), slice))

    def smooth(self, label: int = 1, slice: int | None = None) -> None:
        self._apply(tidying.smooth(self._stack, _id(label), slice))

    def grow(self, distance: float, label: int = 1, slice: int | None = None) -> None:
        """By millimetres, or pixels where the spacing is unknown. A negative distance shrinks."""
        if not np.isfinite(distance):
            raise InputError(f"Cannot grow by {distance}; give a number of millimetres.")
        self._apply(tidying.grow(self._stack, _id(label), distance, slice))

    def undo(self) -> bool:
        """False if there was nothing to undo."""
        if not self._undo:
            return False
        step = self._undo.pop()
        self.labels[step.box] = step.onto(self.labels)
        return True

    @property
    def _stack(self) -> Stack:
        return Stack(self.scan, self.labels, self.axis, self._window)

    def _hint(self, number: int, label: int, hint: Hint) -> None:
        self._apply(self._clicker.respond(self._stack, number, _id(label), hint))

    def _apply(self, change: Change) -> None:
        protected = False if self._protected is None else self._protected[change.box]
        self._undo.append(Change(change.box, self.labels[change.box].copy(), change.changed))
        self.labels[change.box] = change.onto(self.labels, protected)

    def _inside(self, indices: ArrayLike) -> np.ndarray:
        points, shape = np.asarray(indices, float).round(), self.labels.shape
        if points.shape[1:] != (len(shape),) or not points.size:
            raise InputError(f"Give {len(shape)} indices for each point of this scan.")
        if (outside := ~((points >= 0) & (points < shape)).all(1)).any():
            raise InputError(f"The index {points[outside][0]} is not inside the grid {shape}.")
        return points.astype(int)


def _on_grid(values: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    if (array := np.asarray(values)).shape != shape:
        raise InputError(f"`{name}` has the shape {array.shape} and the scan {shape}; match them.")
    return array


def _id(label: int) -> int:
    if label not in range(1, 256):
        raise InputError(f"There is no label {label}; give one from 1 to 255.")
    return int(label)
