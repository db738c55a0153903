"""The radiological view of a grid, which the viewer shows and the models see."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.scans.geometry import Geometry

_LETTERS = "IPL"
_DIRECTIONS = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])


@dataclass(frozen=True)
class View:
    """A reordering and mirroring of a grid's axes. It copies and resamples nothing."""

    shape: tuple[int, ...]
    """The shape of the scan's own grid."""
    axes: tuple[int, ...]
    """For each axis of the view, the scan's axis that it shows."""
    flipped: tuple[int, ...] = ()
    """The axes of the view that run against the scan's."""
    letters: str = ""
    """Where each axis of the view points in the patient, such as "IPL"; empty if unknown."""

    def apply(self, array: np.ndarray) -> np.ndarray:
        """An array on the scan's grid, seen in this view. A trailing colour axis is kept."""
        order = (*self.axes, *range(len(self.axes), array.ndim))
        return array.transpose(order)[self._mirror]

    def undo(self, array: np.ndarray) -> np.ndarray:
        """An array in this view, seen on the scan's grid."""
        order = (*np.argsort(self.axes).tolist(), *range(len(self.axes), array.ndim))
        return array[self._mirror].transpose(order)

    def from_scan(self, indices: ArrayLike) -> np.ndarray:
        """(..., ndim) indices on the scan's grid to indices in this view."""
        return self._mirrored(np.asarray(indices)[..., self.axes])

    def to_scan(self, indices: ArrayLike) -> np.ndarray:
        """(..., ndim) indices in this view to indices on the scan's grid."""
        return self._mirrored(np.asarray(indices))[..., np.argsort(self.axes)]

    def across(self, axis: int) -> View:
        """The same view, but with its slices taken along this axis of it."""
        order = [axis, *(other for other in range(len(self.axes)) if other != axis)]
        axes = tuple(self.axes[place] for place in order)
        flipped = tuple(new for new, place in enumerate(order) if place in self.flipped)
        letters = self.letters and "".join(self.letters[place] for place in order)
        return View(self.shape, axes, flipped, letters)

    @property
    def _mirror(self) -> tuple[slice, ...]:
        axes = range(len(self.axes))
        return tuple(slice(None, None, -1 if axis in self.flipped else 1) for axis in axes)

    def _mirrored(self, indices: np.ndarray) -> np.ndarray:
        last = np.take(self.shape, self.axes) - 1
        return np.where(np.isin(range(len(self.axes)), self.flipped), last - indices, indices)


def axis_letters(geometry: Geometry) -> str:
    """Where each stored axis points in the patient, such as "SPL"; empty if unknown."""
    view = radiological_view(geometry)
    opposite = dict(zip(_LETTERS, "SAR", strict=True))
    letters = [opposite[x] if i in view.flipped else x for i, x in enumerate(view.letters)]
    return "".join(letters[i] for i in np.argsort(view.axes)) if letters else ""


def stored_view(geometry: Geometry) -> View:
    """The grid as it is stored."""
    return View(geometry.shape, tuple(range(len(geometry.shape))))


def radiological_view(geometry: Geometry) -> View:
    """The view whose axes come nearest to pointing inferior, posterior and left.

    All three of its planes then follow the radiological convention. A single slice keeps two of
    the three directions. A grid with no patient position stays as stored.
    """
    if geometry.steps is None:
        return stored_view(geometry)
    ndim = len(geometry.shape)
    steps = geometry.steps[-ndim:]
    cosines = (steps / np.linalg.norm(steps, axis=1, keepdims=True)) @ _DIRECTIONS.T

    def fit(directions: tuple[int, ...]) -> tuple[float, list[list[float]]]:
        chosen = cosines[range(ndim), directions]
        # At 45 degrees two choices fit alike. The turned axes themselves break the tie,
        # since they do not depend on the order in which the file stores them.
        turned = (cosines * np.sign(chosen)[:, None])[np.argsort(directions)]
        return round(float(np.abs(chosen).sum()), 4), turned.round(4).tolist()

    directions = max(permutations(range(3), ndim), key=fit)
    axes = tuple(np.argsort(directions).tolist())
    flipped = tuple(i for i, axis in enumerate(axes) if cosines[axis, directions[axis]] < 0)
    letters = "".join(_LETTERS[directions[axis]] for axis in axes)
    return View(geometry.shape, axes, flipped, letters)
