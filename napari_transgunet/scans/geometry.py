"""Where the voxels of a scan lie."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.errors import InputError

TOLERANCE_MM = 0.01
"""Positions closer than this are the same position."""
NEAREST_MM, FARTHEST_MM = 1e-9, 1e9
"""Lengths beyond these overflow in the headers that masks are written with."""


class GeometryError(InputError):
    """A header's numbers describe no grid."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """A grid of (rows, columns) or (slices, rows, columns), and what is known of its place.

    Patient positions are LPS: millimetres towards the left, posterior and superior.
    Each slice has its own origin, so gantry tilt and uneven gaps are held exactly.
    """

    shape: tuple[int, ...]
    spacing: tuple[float | None, ...]
    """Millimetres along each axis; None where unknown or uneven. Between slices, it is the
    distance of their planes."""
    origins: np.ndarray | None = None
    """(slices, 3): the centre of each slice's first voxel. None without a patient position."""
    steps: np.ndarray | None = None
    """(3, 3): the mean move to the next slice, row and column. None without a patient position."""

    @classmethod
    def unplaced(
        cls, shape: tuple[int, ...], spacing: tuple[float | None, ...] | None = None
    ) -> Self:
        """A grid with no position or orientation in the patient."""
        return cls(shape, spacing or (None,) * len(shape))

    @classmethod
    def from_lengths(cls, shape: tuple[int, ...], lengths: np.ndarray) -> Self:
        """An unplaced grid from a header that, knowing no spacing, holds 0, NaN or all ones."""
        known = np.isfinite(lengths) & (lengths > 0) & (lengths != 1).any()
        return cls(
            shape, tuple(float(x) if k else None for x, k in zip(lengths, known, strict=True))
        )

    @classmethod
    def from_affine(cls, shape: tuple[int, ...], affine: np.ndarray) -> Self:
        """From the 4 x 4 matrix that takes (slice, row, column, 1) to LPS; a picture is slice 0."""
        slices = np.arange(shape[0] if len(shape) == 3 else 1)
        origins = affine[:3, 3] + np.outer(slices, affine[:3, 0])
        return cls.placed(shape, origins, affine[:3, :3].T)

    @classmethod
    def from_slices(
        cls,
        shape: tuple[int, ...],
        origins: np.ndarray,
        row_step: np.ndarray,
        column_step: np.ndarray,
    ) -> Self:
        """From each slice's origin and the moves to the next row and the next column."""
        if len(origins) > 1:
            # The best line through all of them, since each position was rounded by itself.
            centred = np.arange(len(origins)) - (len(origins) - 1) / 2
            slice_step = centred @ (origins - origins[0]) / (centred @ centred)
            if not _evenly_spaced(origins, slice_step):
                slice_step = (origins[-1] - origins[0]) / (len(origins) - 1)
        else:
            slice_step = _unit_normal(row_step, column_step)
        return cls.placed(shape, origins, np.array([slice_step, row_step, column_step]))

    @classmethod
    def placed(cls, shape: tuple[int, ...], origins: np.ndarray, steps: np.ndarray) -> Self:
        """From the fields of these names."""
        is_real = (np.abs(np.vstack([origins, steps])) < FARTHEST_MM).all()
        if not is_real or _is_flat(steps):
            raise GeometryError("The header's orientation or spacing is invalid; export it again.")
        gap = abs(float(steps[0] @ _unit_normal(steps[1], steps[2])))
        spacing = (
            gap if _evenly_spaced(origins, steps[0]) else None,
            float(np.linalg.norm(steps[1])),
            float(np.linalg.norm(steps[2])),
        )
        return cls(shape, spacing[-len(shape) :], origins.astype(float), steps.astype(float))

    @property
    def is_placed(self) -> bool:
        """Whether the file says where the grid lies in the patient."""
        return self.origins is not None

    @property
    def affine(self) -> np.ndarray | None:
        """The matrix from (slice, row, column, 1) to LPS; None if unplaced or unevenly spaced."""
        if self.origins is None or self.steps is None:
            return None
        if not _evenly_spaced(self.origins, self.steps[0]):
            return None
        affine = np.eye(4)
        affine[:3] = np.column_stack([*self.steps, _starts(self.origins, self.steps[0]).mean(0)])
        return affine

    @property
    def tilt(self) -> float:
        """Degrees between the slices' normal and the line along which they are stacked."""
        if self.steps is None:
            return 0.0
        cosine = self.steps[0] @ _unit_normal(*self.steps[1:]) / np.linalg.norm(self.steps[0])
        return float(np.degrees(np.arccos(min(1.0, abs(cosine)))))

    @property
    def proportions(self) -> tuple[float, ...]:
        """A length for a step along each axis, to draw or resample by: the mean where gaps are
        uneven, and the finest known spacing (or 1) where it is unknown. Not for measuring."""
        if self.steps is not None:
            return tuple(np.linalg.norm(self.steps, axis=1).tolist())[-len(self.shape) :]
        finest = min((step for step in self.spacing if step), default=1.0)
        return tuple(step or finest for step in self.spacing)

    def to_lps(self, indices: ArrayLike) -> np.ndarray:
        """(N, 2 or 3) array indices, whole or not, to (N, 3) patient positions in mm."""
        if self.origins is None or self.steps is None:
            raise InputError("This scan's file does not say where it lies in the patient.")
        points = np.atleast_2d(np.asarray(indices, dtype=float))
        if points.shape[1] != len(self.shape):
            raise InputError(f"Give {len(self.shape)} indices a point, not {points.shape[1]}.")
        slices = points[:, 0] if len(self.shape) == 3 else np.zeros(len(points))
        stored = np.arange(len(self.origins))
        origins = np.column_stack([np.interp(slices, stored, axis) for axis in self.origins.T])
        beyond = slices - slices.clip(0, stored[-1])
        return origins + np.outer(beyond, self.steps[0]) + points[:, -2:] @ self.steps[1:]

    def from_lps(self, positions: ArrayLike) -> np.ndarray:
        """(N, 3) patient positions to (N, 3) fractional (slice, row, column); a picture is
        slice 0, and a millimetre off its plane counts as one slice."""
        if self.origins is None or self.steps is None:
            raise InputError("This scan's file does not say where it lies in the patient.")
        inverse = np.linalg.inv(self.steps)
        points, origins = np.atleast_2d(positions) @ inverse, self.origins @ inverse
        depths = origins[:, 0]
        slices = np.interp(points[:, 0], depths, np.arange(len(depths)))
        slices += points[:, 0] - points[:, 0].clip(depths[0], depths[-1])
        shifts = [np.interp(points[:, 0], depths, origins[:, axis]) for axis in (1, 2)]
        return np.column_stack([slices, points[:, 1:] - np.transpose(shifts)])


def _is_flat(steps: np.ndarray) -> bool:
    return min(np.linalg.matrix_rank(steps), np.linalg.matrix_rank(steps, NEAREST_MM)) < 3


def _unit_normal(row_step: np.ndarray, column_step: np.ndarray) -> np.ndarray:
    normal = np.cross(column_step, row_step)
    return normal / (np.linalg.norm(normal) or 1)


def _evenly_spaced(origins: np.ndarray, step: np.ndarray) -> bool:
    starts = _starts(origins, step)
    return bool(np.linalg.norm(starts - starts.mean(0), axis=1).max() <= TOLERANCE_MM)


def _starts(origins: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Where each slice would put the first, were they all `step` apart."""
    return origins - np.outer(np.arange(len(origins)), step)
