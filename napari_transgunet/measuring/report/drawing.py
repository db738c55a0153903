"""One slice of a case, ready to be drawn: its picture and the outlines of both masks."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from skimage.measure import approximate_polygon, find_contours

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.cases import read_case
from napari_transgunet.measuring.evaluation import Evaluation, Row
from napari_transgunet.measuring.grids import on_grid
from napari_transgunet.measuring.overlap import THRESHOLD
from napari_transgunet.measuring.pairing import CaseFiles
from napari_transgunet.scans.blanking import blanked, hidden_voxels
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.orientation import radiological_view
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.truth import read_known
from napari_transgunet.scans.windows import windows_for

_LONGEST_SIDE = 512


@dataclass(frozen=True)
class Drawing:
    shape: tuple[int, ...]
    """Rows and columns, which are the outlines' coordinates."""
    aspect: float
    """Width over height, in the patient."""
    truth: str
    """An SVG path."""
    pred: str
    picture: str | None
    """A JPEG in base64."""
    notes: list[str]


def draw(row: Row, evaluation: Evaluation) -> Drawing:
    """The stored slice with the most wrong voxels, in the radiological view."""
    case = read_case(row.files, evaluation.probabilities, evaluation.true_ids)
    case = case.ignoring(evaluation.ignored_id)
    pred, truth = case.levels(row.label) >= THRESHOLD, case.truth == row.label
    known = read_known(row.files.truth, [row.label], len(truth))[:, 0] & case.has_truth
    errors, sizes = (np.count_nonzero(mask, axis=(1, 2)) for mask in (pred ^ truth, truth))
    index = int(max(np.flatnonzero(known), key=lambda at: (errors[at], sizes[at])))
    grid, view = case.geometry, radiological_view(case.geometry)
    is_volume = len(grid.shape) == 3

    def shown(array: np.ndarray) -> np.ndarray:
        if not is_volume:
            return view.apply(array)
        return view.apply(array[index : index + 1]).squeeze(view.axes.index(0))

    notes, picture = [f"Slice {index}."] if is_volume else [], None
    if row.files.image:
        try:
            scan, values = _image_on(grid, row.files)
            picture = _jpeg(scan, shown(values))
        except InputError:
            notes.append(f"{row.files.image.name} cannot be shown on this grid.")
    truth, pred = (shown(mask.reshape(grid.shape)) for mask in (truth, pred))
    height, width = (
        grid.shape[axis] * grid.proportions[axis] for axis in view.axes if axis or not is_volume
    )
    return Drawing(truth.shape, width / height, _outline(truth), _outline(pred), picture, notes)


def _image_on(grid: Geometry, files: CaseFiles) -> tuple[Scan, np.ndarray]:
    """The scan, and its values on the grid with a last axis for colour."""
    assert files.image is not None
    scan = read_scan(files.image)
    scan = blanked(scan, hidden_voxels(scan))
    channels = np.moveaxis(scan.array, -1, 0) if scan.is_rgb else scan.array[None]
    placed = [on_grid(one, scan.geometry, files.image, grid, files.truth) for one in channels]
    return scan, np.stack(placed, axis=-1)


def _jpeg(scan: Scan, values: np.ndarray) -> str:
    values = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
    usual = (0, 255) if scan.array.dtype == np.uint8 else np.percentile(values, (0.5, 99.5))
    window = next(iter(windows_for(scan).values()), usual)
    grey = np.interp(values, window, (255, 0) if scan.inverted else (0, 255)).astype(np.uint8)
    image, file = Image.fromarray(grey if scan.is_rgb else grey[..., 0]), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "JPEG", quality=88)
    return base64.b64encode(file.getvalue()).decode()


def _outline(mask: np.ndarray) -> str:
    """Along the pixels' edges, where the first pixel spans 0 to 1."""
    tolerance = max(mask.shape) / _LONGEST_SIDE / 2
    rings = (approximate_polygon(ring, tolerance) for ring in find_contours(np.pad(mask, 1), 0.5))
    return "".join("M" + " ".join(f"{x:g},{y:g}" for y, x in ring - 0.5) + "Z" for ring in rings)
