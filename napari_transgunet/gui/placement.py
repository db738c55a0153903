"""Keeping layers exactly on their image, and finding the viewer's place in a scan."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from napari.components import Dims, ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import DirectLabelColormap
from napari.utils.transforms import Affine
from numpy.typing import ArrayLike

from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.jobs import soon
from napari_transgunet.gui.layers import ASIDE, assign
from napari_transgunet.gui.strokes import defer_tools

TRANSFORMS = ("scale", "rotate", "shear", "translate", "affine", "units")


def placement(image: Image, grid: Grid) -> dict[str, Any]:
    """The options that put a layer with data on `grid` over the image."""
    return _placement(image, _factors(image, grid))


def coincide(one: dict[str, Any], other: dict[str, Any], shape: Sequence[int]) -> bool:
    """Whether two layers' options put a grid of this shape in one place, to 1% of a voxel."""
    corners = np.array(list(product(*[(0, side) for side in shape])), float)
    back = _to_world(other).inverse(_to_world(one)(corners))
    return bool(np.abs(back - corners).max() < 0.01)


class Follower:
    """Moves a layer with its image, and back onto it when it is moved alone."""

    def __init__(self, layer: Layer, image: Image, grid: Grid) -> None:
        self._layer, self._image, self._factors = layer, image, _factors(image, grid)
        self._moving = False
        # napari refers weakly to a bound method, so this lives exactly as long as the layer.
        self._listeners = ((image, self.snap), (layer, lambda _event: self.snap()))
        for (source, listener), name in product(self._listeners, TRANSFORMS):
            getattr(source.events, name).connect(listener)

    def stop(self) -> None:
        for (source, listener), name in product(self._listeners, TRANSFORMS):
            getattr(source.events, name).disconnect(listener)

    def snap(self) -> None:
        if self._moving:
            return
        self._moving = True
        try:
            assign(self._layer, _placement(self._image, self._factors))
        finally:
            self._moving = False


def outline(
    image: Image, grid: Grid, ids: np.ndarray, name: str, colour: str, opacity: float
) -> Labels:
    """A layer that outlines a mask on the scan's grid in one colour, sharing its memory."""
    layer = Labels(
        np.broadcast_to(grid.view.apply(ids), grid.shape),
        name=name,
        opacity=opacity,
        colormap=DirectLabelColormap(color_dict={None: colour, 0: "transparent"}),
        **placement(image, grid),
    )
    layer.contour = outline_width(grid)
    return layer


def outline_width(grid: Grid) -> int:
    return max(1, min(grid.shape[-2:]) // 400)


def add_aside(
    viewer: ViewerModel, layer: Layer, image: Image, grid: Grid, on_top: bool = True
) -> None:
    """Add a layer that is only to be looked at, leaving the selection as it is."""
    layer.metadata[ASIDE] = True
    Follower(layer, image, grid)
    if isinstance(layer, Labels):
        defer_tools(layer)
    add_unselected(viewer, layer, None if on_top else viewer.layers.index(image) + 1)
    layer.editable = False


def add_unselected(viewer: ViewerModel, layer: Layer, place: int | None = None) -> None:
    """On top by default. Selecting it and going back would take a third longer."""
    layers = viewer.layers
    layers._activate_on_insert = False
    try:
        layers.insert(len(layers) if place is None else place, layer)
    finally:
        layers._activate_on_insert = True


def discard(viewer: ViewerModel, *layers: Layer | None) -> None:
    """Those that are in the viewer. Together, as napari tidies up at length after each removal."""
    with viewer.layers.batched_update() if len(layers) > 1 else nullcontext():
        for layer in layers:
            if layer is not None and layer in viewer.layers:
                viewer.layers.remove(layer)


def discard_soon(viewer: ViewerModel, *layers: Layer | None) -> None:
    """For a listener, as napari may be in the middle of deleting that layer among others."""
    soon(partial(discard, viewer, *layers))


def layer_index(image: Image, grid: Grid, world: Sequence[float]) -> np.ndarray:
    """A position in the viewer as fractional indices of a layer on `grid`."""
    return (np.asarray(image.world_to_data(world)) + 0.5) / _factors(image, grid) - 0.5


def viewed_index(dims: Dims, image: Image, grid: Grid) -> np.ndarray:
    """The index of the scan that the sliders point at."""
    nearest = layer_index(image, grid, dims.point).round().astype(int)
    return grid.to_scan(nearest.clip(0, np.subtract(grid.shape, 1)))


def viewed_axis(dims: Dims, image: Image, grid: Grid) -> int | None:
    """The axis of a volume that the viewer slices along; None for a picture or in 3D."""
    shown = [axis - (dims.ndim - image.ndim) for axis in dims.displayed]
    across = [axis for axis in grid.view.axes if grid.layer_axis(axis) not in shown]
    return across[0] if grid.scan.is_volume and len(across) == 1 else None


def show_plane(dims: Dims, image: Image, grid: Grid, axis: int | None) -> None:
    """Look at the slices along this axis of the scan, upright."""
    offset = dims.ndim - image.ndim
    first = [] if axis is None else [offset + grid.layer_axis(axis)]
    dims.ndisplay = 2
    dims.order = (*first, *(other for other in range(dims.ndim) if other not in first))
    if first:
        dims.last_used = first[0]


def show_slice(dims: Dims, image: Image, grid: Grid, axis: int, number: int) -> None:
    """Move the slider to a slice along an axis of the scan."""
    index = viewed_index(dims, image, grid)
    index[axis] = number
    world = _world(image, grid, index)
    moved = grid.layer_axis(axis)
    dims.set_point(dims.ndim - image.ndim + moved, world[moved])


def leave_empty_slice(dims: Dims, image: Image, grid: Grid, mask: np.ndarray) -> None:
    """If the slice in view has nothing of a mask on the scan's grid, go to about its fullest."""
    if (axis := viewed_axis(dims, image, grid)) is None:
        return
    slices = np.moveaxis(mask, axis, 0)
    if not slices[viewed_index(dims, image, grid)[axis]].any():
        step = max(1, min(slices.shape[1:]) // 128)
        if (counts := np.count_nonzero(slices[:, ::step, ::step], axis=(1, 2))).any():
            show_slice(dims, image, grid, axis, int(counts.argmax()))


def stay_inside(dims: Dims, image: Image, grid: Grid) -> None:
    """Bring back a slider that has left the scan, as it can where a larger one is open too."""
    if (axis := viewed_axis(dims, image, grid)) is not None:
        across = grid.layer_axis(axis)
        if not 0 <= round(layer_index(image, grid, dims.point)[across]) < grid.shape[across]:
            show_slice(dims, image, grid, axis, int(viewed_index(dims, image, grid)[axis]))


def fill_canvas(viewer: ViewerModel, image: Image) -> None:
    """In 2D. napari's own fitting counts hidden layers, or fails on a picture beside a volume."""
    dims, camera, extent = viewer.dims, viewer.scene.camera, image.extent
    shown = [axis - dims.ndim for axis in dims.displayed]
    sides = np.ptp(extent.world[:, shown], axis=0) + extent.step[shown]
    camera.center = extent.world[:, shown].mean(0).tolist()
    camera.zoom = 0.95 * float(np.min(viewer.canvas.size / sides))


def centre_on(viewer: ViewerModel, image: Image, grid: Grid, index: Sequence[int]) -> None:
    """Move the sliders and the camera to an index of the scan."""
    dims = viewer.dims
    dims.set_point(range(dims.ndim - image.ndim, dims.ndim), _world(image, grid, index))
    viewer.scene.camera.center = [dims.point[axis] for axis in dims.displayed]


def _world(image: Image, grid: Grid, index: ArrayLike) -> Sequence[float]:
    return image.data_to_world((grid.to_layer(index) + 0.5) * _factors(image, grid) - 0.5)


def _factors(image: Image, grid: Grid) -> np.ndarray:
    return np.asarray(image.downsample_factors[grid.level][: image.ndim], float)


def _placement(image: Image, factors: np.ndarray) -> dict[str, Any]:
    options = {name: getattr(image, name) for name in TRANSFORMS}
    options["translate"] = _physical(options)((factors - 1) / 2)
    options["scale"] = options["scale"] * factors
    options["affine"] = image.affine.affine_matrix.copy()
    return options


def _physical(options: dict[str, Any]) -> Affine:
    parts = {name: options[name] for name in ("scale", "rotate", "shear", "translate")}
    return Affine(**parts, ndim=len(options["scale"]))


def _to_world(options: dict[str, Any]) -> Affine:
    return Affine(affine_matrix=np.asarray(options["affine"]) @ _physical(options).affine_matrix)
