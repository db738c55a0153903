"""The scan in an image layer, whoever opened it."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from napari_transgunet.errors import InputError
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.layers import own_grid, tag_of
from napari_transgunet.projects.records import Case
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.finding import scan_name
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.orientation import View, stored_view
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

_MOST_PIXELS = 2**27
"""In a slice. Of a larger multiscale image, a coarser level is segmented."""


def grid_of(image: Image) -> Grid:
    """With the geometry of the layer's file if the voxels prove how they were turned, and else
    with none. It may read that file, so it is slow."""
    if grid := own_grid(image):
        return grid
    shapes = [tuple(map(int, shape)) for shape in image.level_shapes[:, : image.ndim]]
    level = next((n for n, shape in enumerate(shapes) if prod(shape[-2:]) <= _MOST_PIXELS), -1)
    lead_shape, shape = shapes[level][:-3], shapes[level][-3:]
    lead = (0,) * len(lead_shape)
    voxels = _voxels(image, level, lead)
    path = Path(image.source.path) if image.source.path else None
    if (scan := _source(image, path)) and (view := _only_view(scan, voxels)):
        is_as_filed = not lead or (len(lead) == 1 and "volume" in scan.options)
        return Grid(scan, view, lead, lead_shape, level, is_as_filed)
    name = scan_name(path) if path else "scan"
    scan = Scan(voxels, Geometry.unplaced(shape), name, files=(path,) if path else ())
    return Grid(scan, stored_view(scan.geometry), lead, lead_shape, level, is_as_filed=False)


def moved(grid: Grid, image: Image, lead: tuple[int, ...]) -> Grid:
    """The same grid at another time point."""
    options = grid.scan.options | ({"volume": lead[-1]} if "volume" in grid.scan.options else {})
    array = grid.view.undo(_voxels(image, grid.level, lead))
    return replace(grid, scan=replace(grid.scan, array=array, options=options), lead=lead)


def storable(grid: Grid, image: Image) -> Scan:
    """The scan for a project, which keeps a copy of any that no file can give again."""
    if grid.is_as_filed:
        return grid.scan
    name = " ".join([image.name, *map(str, grid.lead)])
    return replace(grid.scan, name=name, files=(), dicom_frames=(), options={})


def is_time_point(case: Case, lead: tuple[int, ...]) -> bool:
    """Whether a project's case was made by `storable` at this time point."""
    if case.source.path:
        return (case.source.options.volume or 0,) == lead
    return case.name.split()[-len(lead) :] == [*map(str, lead)]


def _voxels(image: Image, level: int, lead: tuple[int, ...]) -> Any:
    data = image.data[level] if image.multiscale else image.data
    if not isinstance(data, np.ndarray):
        import dask.array

        data = dask.array.asarray(data)  # stays lazy, and can be transposed
    return data[lead][..., :3] if image.rgb else data[lead]


def _source(image: Image, path: Path | None) -> Scan | None:
    if tag := tag_of(image.metadata):
        return tag.grid.scan
    with suppress(InputError):
        try:
            return read_scan(path) if path else None
        except ChoiceNeeded as need:
            return read_scan(str(path), **need.choices[0].options)
    return None


def _only_view(scan: Scan, voxels: Any) -> View | None:
    """None also for a symmetric image, whose voxels cannot tell left from right."""
    axes = range(len(scan.geometry.shape))
    if sorted(scan.array.shape) != sorted(voxels.shape):
        return None
    views = [
        View(scan.geometry.shape, order, flipped)
        for order in permutations(axes)
        for count in range(len(axes) + 1)
        for flipped in combinations(axes, count)
        if all(scan.geometry.shape[order[axis]] > 1 for axis in flipped)
    ]
    voxels = np.asarray(voxels)
    views = [view for view in views if view.apply(scan.array).shape == voxels.shape]
    for step in (7, 1):
        sample = (np.s_[::step],) * len(axes)
        views = [
            view
            for view in views
            if np.array_equal(view.apply(scan.array)[sample], voxels[sample], equal_nan=True)
        ]
    return views[0] if len(views) == 1 else None
