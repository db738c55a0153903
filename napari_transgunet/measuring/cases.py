"""A prediction and its truth, read onto one grid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_transgunet.measuring.grids import on_grid
from napari_transgunet.measuring.overlap import CERTAIN
from napari_transgunet.measuring.pairing import CaseFiles
from napari_transgunet.measuring.probabilities import read_levels
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.kinds import kind_of, suffix_of
from napari_transgunet.scans.labels import Label, Mask, ids_in
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan


@dataclass(frozen=True, eq=False)
class Case:
    """Both arrays are (slices, rows, columns); a picture is one slice."""

    pred: np.ndarray
    """Label ids, or levels from 0 to 255 where `probabilities` is set."""
    truth: np.ndarray
    labels: tuple[Label, ...]
    """Those that the truth's file holds."""
    geometry: Geometry
    probabilities: bool

    @property
    def predicted_ids(self) -> list[int]:
        return [] if self.probabilities else ids_in(self.pred)

    def levels(self, id: int) -> np.ndarray:
        """How surely each voxel is predicted to be this label, from 0 to 255."""
        return self.pred if self.probabilities else (self.pred == id) * np.uint8(CERTAIN)


def read_case(files: CaseFiles, probabilities: bool) -> Case:
    if files.image and _needs_image(files, files.image):
        scan, reference = read_scan(files.image), files.image
        truth = _read_onto(files.truth, scan, reference)
    else:
        truth, reference = read_mask(files.truth), files.truth
        assert truth.geometry is not None
        scan = Scan(truth.array, truth.geometry, files.name)
    if probabilities:
        pred = on_grid(*read_levels(files.pred), files.pred, scan.geometry, reference)
    else:
        pred = _read_onto(files.pred, scan, reference).array
    return Case(_stacked(pred), _stacked(truth.array), truth.labels, scan.geometry, probabilities)


def _needs_image(files: CaseFiles, image: Path) -> bool:
    """Whether the image knows something that the masks may not: the spacing, the whole grid, or
    the axis along which a sidecar counts slices."""
    if kind_of(image) == "picture":
        return False
    return (
        kind_of(files.truth) in ("picture", "tiff")
        or any(_may_be_cropped(path) for path in (files.truth, files.pred))
        or files.truth.with_name(f"{files.name}.json").exists()
    )


def _may_be_cropped(path: Path) -> bool:
    """These formats leave out empty space by design."""
    return kind_of(path) == "dicom" or suffix_of(path) == ".seg.nrrd"


def _read_onto(path: Path, scan: Scan, reference: Path) -> Mask:
    if _may_be_cropped(path):
        return read_mask(path, scan)
    mask = read_mask(path)
    assert mask.geometry is not None
    return Mask(on_grid(mask.array, mask.geometry, path, scan.geometry, reference), mask.labels)


def _stacked(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1, *array.shape[-2:])
