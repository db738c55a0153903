"""Keeping layers exactly on their image, and finding the viewer's place in a scan."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from napari.components import Dims, ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import DirectLabelColormap
from napari.utils.transforms import Affine
from numpy.typing import ArrayLike
from qtpy.QtCore import QTimer

from napari_transgunet.gui.grid import Grid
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
    layer.contour = max(1, min(grid.shape[-2:]) // 400)
    return layer


def add_aside(
    viewer: ViewerModel, layer: Layer, image: Image, grid: Grid, on_top: bool = True
) -> None:
    """Add a layer that is only to be looked at, leaving the selection as it is."""
    active = viewer.layers.selection.active
    layer.metadata[ASIDE] = True
    Follower(layer, image, grid)
    if isinstance(layer, Labels):
        defer_tools(layer)
    viewer.layers.insert(len(viewer.layers) if on_top else viewer.layers.index(image) + 1, layer)
    layer.editable = False
    viewer.layers.selection.active = active


def discard(viewer: ViewerModel, layer: Layer | None) -> None:
    if layer is not None and layer in viewer.layers:
        viewer.layers.remove(layer)


def discard_soon(viewer: ViewerModel, layer: Layer | None) -> None:
    """For a listener, as napari may be in the middle of deleting that layer among others."""
    if layer is not None:
        QTimer.singleShot(0, partial(discard, viewer, layer))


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


def stay_inside(dims: Dims, image: Image, grid: Grid) -> None:
    """Bring back a slider that has left the scan, as it can where a larger one is open too."""
    if (axis := viewed_axis(dims, image, grid)) is not None:
        across = grid.layer_axis(axis)
        if not 0 <= round(layer_index(image, grid, dims.point)[across]) < grid.shape[across]:
            show_slice(dims, image, grid, axis, int(viewed_index(dims, image, grid)[axis]))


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
