"""How large the structures in a mask are, from the scan's true geometry."""

from dataclasses import dataclass, replace
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np

from napari_transgunet.measuring.boxes import bounding_box
from napari_transgunet.scans.labels import ids_in
from napari_transgunet.scans.orientation import radiological_view
from napari_transgunet.scans.scan import Scan

_THICKER = 1.2
"""An axis this much coarser than the finest is the one that the slices were acquired along."""
_EDGES = np.array([(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)])


@dataclass(frozen=True)
class Size:
    voxels: int
    amount: float
    """The volume or the area; in a cine, the area on the frame where it is largest."""
    unit: str
    """mL, mm², voxels or pixels."""
    diameter: float
    """The longest line across one connected piece within one slice, from edge to edge."""
    length_unit: str
    """mm or pixels."""
    mean: float | None
    """Of the scan's finite values, weighted by volume; colours count as their mean."""
    index: tuple[int, ...]
    """A voxel of it, on the slice where it is largest."""
    diameter_3d: float | None = None
    """For a lesion in a volume, the longest line across it in any direction."""


class _Cut(NamedTuple):
    """One structure on one slice."""

    pixels: int
    total: float
    finite: int
    diameter: float
    point: tuple[int, int]
    outline: np.ndarray
    """(N, 2): the rows and columns of its pieces' convex hulls."""


class _Ruler:
    """The lengths of a scan's grid, seen as a stack of slices."""

    def __init__(self, scan: Scan) -> None:
        geometry, self.is_volume = scan.geometry, scan.is_volume
        spacing = (None, *geometry.spacing)[-3:]
        has_plane = all(spacing[1:])
        has_depth = geometry.is_placed or spacing[0] is not None
        is_cine = not has_depth and (has_plane or bool(scan.dicom_frames))
        self.is_solid = scan.is_volume and not is_cine
        self.axis = _slice_axis(scan)
        order = [self.axis, *(axis for axis in range(3) if axis != self.axis)]
        if geometry.steps is not None:
            steps = geometry.steps[order]
        else:
            steps = np.diag([x or 1.0 for x in spacing] if has_plane else [1.0] * 3)[order]
        count = (1, *geometry.shape)[-3:][self.axis]
        self.origins = np.outer(np.arange(count), steps[0])
        if geometry.origins is not None and self.axis == 0:
            self.origins = geometry.origins
        self.steps = steps[1:]
        normal = np.cross(*self.steps)
        self.weights = np.full(count, np.linalg.norm(normal))
        """What one voxel of each slice measures. A slice reaches half way to its neighbours."""
        self.moves = np.gradient(self.origins, axis=0) if count > 1 else steps[:1]
        if self.is_solid:
            self.weights = np.abs(self.moves @ normal) / (1000 if has_plane else 1)
        self.unit = (("pixels", "mm²"), ("voxels", "mL"))[self.is_solid][has_plane]
        self.length_unit = "mm" if has_plane else "pixels"
        self.values = self.stack(scan.array)

    def stack(self, array: np.ndarray) -> np.ndarray:
        return np.moveaxis(array, self.axis, 0) if self.is_volume else array[None]

    def cut(self, inside: np.ndarray, number: int, box: tuple[slice, ...]) -> _Cut:
        """For the pixels that are `inside`, which covers this box of slice `number`."""
        corner = np.array([part.start for part in box])
        values = self.values[number][box][inside]
        values = values.mean(-1) if values.ndim > 1 else values
        values = values[np.isfinite(values)]
        pixels = np.ascontiguousarray(inside).view(np.uint8)
        pieces = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        hulls = [cv2.convexHull(piece)[:, 0, ::-1] + corner for piece in pieces]
        diameter = max(_longest(hull @ self.steps, _EDGES @ self.steps) for hull in hulls)
        row = int(pixels.sum(1).argmax())
        columns = np.flatnonzero(pixels[row])
        point = int(corner[0] + row), int(corner[1] + columns[len(columns) // 2])
        total = float(values.sum(dtype=float))
        return _Cut(int(inside.sum()), total, len(values), diameter, point, np.vstack(hulls))

    def size(self, cuts: dict[int, _Cut]) -> Size:
        numbers = sorted(cuts)
        weights = self.weights[numbers]
        pixels, total, finite, diameters = np.array([cuts[n][:4] for n in numbers]).T
        amounts, largest = pixels * weights, numbers[int(pixels.argmax())]
        index = list(cuts[largest].point)
        if self.is_volume:
            index.insert(self.axis, largest)
        return Size(
            int(pixels.sum()),
            float(amounts.sum() if self.is_solid else amounts.max()),
            self.unit,
            float(diameters.max()),
            self.length_unit,
            float(total @ weights / (finite @ weights)) if finite.any() else None,
            tuple(index),
        )

    def diameter_3d(self, cuts: dict[int, _Cut]) -> float:
        from scipy.spatial import ConvexHull

        faces = []
        for number, cut in cuts.items():
            centres = self.origins[number] + cut.outline @ self.steps
            half = self.moves[number] / 2
            faces += [centres + move for move in (*_EDGES @ self.steps, half, -half)]
        points = np.vstack(faces)
        if len(points) > 200:
            points = points[ConvexHull(points).vertices]
        return _longest(points, np.zeros((1, 3)))


class Measurer:
    """Follows a mask that is being painted, measuring again only the slices that changed."""

    def __init__(self, scan: Scan, mask: np.ndarray) -> None:
        self._ruler = _Ruler(scan)
        self._stack = self._ruler.stack(mask)
        self._cuts: list[dict[int, _Cut]] = [{} for _ in self._stack]
        self._stale = np.ones(len(self._stack), bool)
        self._measuring = Lock()

    def changed(self, indices: tuple[np.ndarray, ...]) -> None:
        """Call it after these voxels have changed. It never waits for `sizes`."""
        self._stale[indices[self._ruler.axis] if self._ruler.is_volume else 0] = True

    def sizes(self) -> dict[int, Size]:
        """By id, for the labels that occur."""
        with self._measuring:
            for number in np.flatnonzero(self._stale).tolist():
                self._stale[number] = False
                self._cuts[number] = _cuts(self._ruler, self._stack[number].copy(), number)
            return {id: self._ruler.size(cuts) for id, cuts in _by_id(self._cuts).items()}


def lesions(scan: Scan, mask: np.ndarray, id: int) -> list[Size]:
    """Each connected piece of a label, the largest first. Touching by a corner connects."""
    import cc3d
    from scipy.ndimage import find_objects

    ruler = _Ruler(scan)
    inside = ruler.stack(mask) == id
    outer = bounding_box(inside)
    if not inside[outer].size:
        return []
    pieces = cc3d.connected_components(np.ascontiguousarray(inside[outer]), connectivity=26)
    found = []
    for piece, inner in enumerate(find_objects(pieces), 1):
        pairs = zip(outer, inner, strict=True)
        along, *box = (slice(a.start + b.start, a.start + b.stop) for a, b in pairs)
        planes = enumerate(pieces[inner] == piece, int(along.start))
        cuts = {number: ruler.cut(plane, number, tuple(box)) for number, plane in planes}
        size = ruler.size(cuts)
        found.append(replace(size, diameter_3d=ruler.diameter_3d(cuts)) if ruler.is_solid else size)
    return sorted(found, key=lambda size: -size.amount)


def _cuts(ruler: _Ruler, plane: np.ndarray, number: int) -> dict[int, _Cut]:
    cuts = {}
    for id in ids_in(plane) if plane.any() else ():
        inside = plane == id
        box = bounding_box(inside)
        cuts[id] = ruler.cut(inside[box], number, box)
    return cuts


def _by_id(slices: list[dict[int, _Cut]]) -> dict[int, dict[int, _Cut]]:
    ids = sorted({id for cuts in slices for id in cuts})
    return {id: {n: cuts[id] for n, cuts in enumerate(slices) if id in cuts} for id in ids}


def _slice_axis(scan: Scan) -> int:
    """As acquired for DICOM; otherwise the clearly coarsest axis, or else the axial one."""
    geometry = scan.geometry
    if not scan.is_volume or scan.dicom_frames or not all(geometry.spacing):
        return 0
    lengths = geometry.proportions
    is_thick = max(lengths) > _THICKER * sorted(lengths)[1]
    return int(np.argmax(lengths)) if is_thick else radiological_view(geometry).axes[0]


def _longest(centres: np.ndarray, edges: np.ndarray) -> float:
    from scipy.spatial.distance import cdist

    points = (centres[:, None] + edges).reshape(-1, 3)
    return max(float(cdist(points[i : i + 512], points).max()) for i in range(0, len(points), 512))
