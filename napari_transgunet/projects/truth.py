"""A case's accepted work as an image and a mask that say nothing of whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from napari_transgunet.files import atomic_write
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.records import Content
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.blanking import blanked, hidden_voxels
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan


@dataclass(frozen=True)
class Truth:
    """Turned so that the slices which were accepted run along the first axis."""

    scan: Scan
    """Blanked, with low values dark, and with nothing from its source but geometry."""
    ids: np.ndarray
    """Only the labels that are accepted on each slice; 0 elsewhere."""
    known: np.ndarray
    """(slices, the project's labels)"""
    edited: np.ndarray
    axes: tuple[int, ...]
    """For each axis, the source's axis that it is."""


def truth_of(work: Work) -> Truth:
    source, ids = work.scan, [label.id for label in work.project.labels]
    with work.state.lock:
        first, known = work.axis, work.known(ids)
        mask = work.state.volumes["mask"].array.reshape(work.mask.shape).copy()
        edited = work.edited.copy()
    if not source.is_volume or (known == known[0]).all():
        first, known = 0, np.tile(known.all(0), (len(mask) if source.is_volume else 1, 1))
    array = blanked(source, hidden_voxels(source, work.project.blanks_for(work.id))).array
    if source.inverted:
        array = np.nanmax(array) - array + np.nanmin(array)
    axes = (first, *(axis for axis in range(mask.ndim) if axis != first))
    array, mask, edited = (np.moveaxis(values, first, 0) for values in (array, mask, edited))
    for plane, row in zip(mask if source.is_volume else [mask], known, strict=True):
        if not row.all():
            plane[:] = lookup(dict(zip(ids, np.where(row, ids, 0), strict=True)))[plane]
    return Truth(Scan(array, _turned(source.geometry, axes)), mask, known, edited > 0, axes)


def with_ignored(truth: Truth, labels: Sequence[Label]) -> np.ndarray:
    """nnU-Net's ids: the labels numbered from 1, and one more wherever nothing is known."""
    numbers = lookup({label.id: number for number, label in enumerate(labels, 1)})
    ids = numbers[truth.ids].astype(np.min_scalar_type(len(labels) + 1))
    for plane, row in zip(ids if truth.scan.is_volume else [ids], truth.known, strict=True):
        if not row.all():
            plane[plane == 0] = len(labels) + 1
    return ids


def fits_png(content: Content) -> bool:
    kinds = ("uint8",) if content.is_rgb else ("uint8", "uint16")
    return len(content.shape) == 2 and content.dtype in kinds and not content.corners


def write_image(scan: Scan, path: Path, colour: bool) -> None:
    """As PNG or NIfTI, by the suffix, and in 8-bit colour or in grey."""
    array = scan.array
    if colour and array.dtype != np.uint8:
        array = np.nan_to_num(array).clip(0)
        array = np.rint(array / (array.max() or 1) * 255).astype(np.uint8)
    if colour and not scan.is_rgb:
        array = np.stack([array] * 3, -1)
    elif scan.is_rgb and not colour:
        array = array.mean(-1, np.float32)
    with atomic_write(path) as draft:
        if path.suffix == ".png":
            Image.fromarray(array).save(draft, compress_level=3)
        else:
            from napari_transgunet.scans.formats.nifti import write_voxels

            write_voxels(Scan(array, scan.geometry), draft)


def _turned(geometry: Geometry, axes: tuple[int, ...]) -> Geometry:
    """Uneven gaps become their mean, which is all that NIfTI can hold."""
    shape = tuple(geometry.shape[axis] for axis in axes)
    if geometry.steps is None or geometry.origins is None:
        return Geometry.unplaced(shape, tuple(geometry.spacing[axis] for axis in axes))
    steps = geometry.steps[list(axes)] if len(axes) == 3 else geometry.steps
    return Geometry.from_affine(shape, np.column_stack([*steps, geometry.origins[0]]))
