"""A prediction and its truth, read onto one grid."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_transgunet.measuring.grids import on_grid
from napari_transgunet.measuring.overlap import CERTAIN
from napari_transgunet.measuring.pairing import CaseFiles
from napari_transgunet.measuring.probabilities import read_levels
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.kinds import kind_of
from napari_transgunet.scans.labels import Label, Mask, ids_in
from napari_transgunet.scans.masks import is_mask, read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

_BY_INDEX = "One file has no patient position, so the masks were matched voxel by voxel."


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
    notes: tuple[str, ...]
    """What had to be assumed to read the files."""
    white_ids: tuple[int, ...] = ()
    """Those of either mask that holds only white."""
    predicted_labels: tuple[Label, ...] = ()
    ignored: np.ndarray | None = None
    """Where the truth says that nothing is known. Both masks are 0 there."""

    @property
    def predicted_ids(self) -> list[int]:
        return [] if self.probabilities else ids_in(self.pred)

    @property
    def has_truth(self) -> np.ndarray:
        """(slices,): False for those that are ignored altogether."""
        if self.ignored is None:
            return np.ones(len(self.truth), bool)
        return np.logical_not(self.ignored.all((1, 2)))

    def ignoring(self, id: int | None) -> Case:
        """With this id of the truth taken as unknown, and in the prediction as background."""
        if id is None:
            return self
        ignored = self.truth == id
        dropped = ignored if self.probabilities else ignored | (self.pred == id)
        return replace(
            self,
            pred=self.pred * ~dropped,
            truth=self.truth * ~ignored,
            labels=tuple(label for label in self.labels if label.id != id),
            ignored=ignored,
        )

    def levels(self, id: int) -> np.ndarray:
        """How surely each voxel is predicted to be this label, from 0 to 255."""
        return self.pred if self.probabilities else (self.pred == id) * np.uint8(CERTAIN)


def read_case(files: CaseFiles, probabilities: bool, ids: Collection[int] = ()) -> Case:
    """`ids` are the labels of the whole set, which say what white alone in a mask stands for."""
    if files.image and _needs_image(files, files.image):
        scan, reference = read_scan(files.image), files.image
        truth = _read_onto(files.truth, scan, reference)
    else:
        truth, reference = read_mask(files.truth), files.truth
        assert truth.geometry is not None
        scan = Scan(truth.array, truth.geometry, files.name)
    truth = truth.among(ids)
    grid, notes, whites = scan.geometry, truth.notes, truth.white_ids
    predicted: tuple[Label, ...] = ()
    if probabilities:
        pred = on_grid(*read_levels(files.pred), files.pred, grid, reference)
    else:
        mask = _read_onto(files.pred, scan, reference).among(ids)
        pred, notes, whites = mask.array, notes + mask.notes, whites + mask.white_ids
        predicted = mask.labels
    arrays = _stacked(pred), _stacked(truth.array)
    return Case(*arrays, truth.labels, grid, probabilities, notes, whites, predicted)


def _needs_image(files: CaseFiles, image: Path) -> bool:
    """Whether the image knows something that the masks may not: the position, the whole grid,
    or the axis along which a sidecar counts slices."""
    if kind_of(image) == "picture":
        return False
    return files.truth.with_name(f"{files.name}.json").exists() or any(
        kind_of(path) in ("picture", "tiff") or is_mask(path) for path in (files.truth, files.pred)
    )


def _read_onto(path: Path, scan: Scan, reference: Path) -> Mask:
    if is_mask(path):  # These formats leave out empty space by design.
        return read_mask(path, scan)
    mask = read_mask(path)
    assert mask.geometry is not None
    array = on_grid(mask.array, mask.geometry, path, scan.geometry, reference)
    is_own_slice = scan.files and not scan.is_volume  # A picture drawn on the image itself.
    by_index = not is_own_slice and mask.geometry.is_placed != scan.geometry.is_placed
    notes = mask.notes + (_BY_INDEX,) * by_index
    return replace(mask, array=array, geometry=scan.geometry, notes=notes)


def _stacked(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1, *array.shape[-2:])
