"""napari's writer: a Labels layer, back on the grid of the scan that it was drawn on."""

from collections.abc import Iterable
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer

from napari_transgunet.errors import InputError
from napari_transgunet.gui.foreign import grid_of
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.layers import ASIDE, is_scan, tag_of
from napari_transgunet.gui.placement import coincide, placement
from napari_transgunet.gui.session import Session
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.writing import write_mask


def write_labels(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    viewer = napari.current_viewer()
    grid = grid_under(data, options, Session.of(viewer) if viewer else None)
    if grid.lead:
        raise InputError(
            "A mask file holds one volume and this layer has several; "
            "use Save mask in the dock, which saves the one in view."
        )
    write_mask(mask_in(data, options, grid), grid.scan, path)
    return [path]


def mask_in(data: Any, options: dict[str, Any], grid: Grid) -> Mask:
    """A copy, which later strokes do not change."""
    tag = tag_of(options["metadata"])
    return Mask(grid.on_scan(np.asarray(data)).copy(), tag.labels if tag else ())


def grid_under(data: Any, options: dict[str, Any], session: Session | None) -> Grid:
    """The scan that a Labels layer covers voxel for voxel. It is never a guess."""
    name, tag = options["name"], tag_of(options["metadata"])
    if ASIDE in options["metadata"]:
        raise InputError(f"{name} is only a picture of a mask; select the mask itself.")
    if tag:
        cases = session.cases if session else []
        candidates = [(c.image, c.grid) for c in cases if c.grid.view is tag.grid.view]
        if not candidates and data.shape == tag.grid.shape:
            return tag.grid  # its scan has been closed
    else:
        images = _images(session.viewer.layers if session else (), data.shape)
        candidates = [(image, grid_of(image)) for image in images]
    under = [
        grid
        for image, grid in candidates
        if data.shape == grid.shape and coincide(options, placement(image, grid), grid.shape)
    ]
    if len(under) > 1:
        raise InputError(f"{name} fits several open scans; close all but the one it was drawn on.")
    if not under:
        raise InputError(
            f"{name} does not lie voxel for voxel on an open scan, so its position is unknown; "
            "open its scan, or save it with napari's own writer."
        )
    return under[0]


def _images(layers: Iterable[Layer], shape: tuple[int, ...]) -> list[Image]:
    images = filter(is_scan, layers)
    return [image for image in images if tuple(image.level_shapes[0][: image.ndim]) == shape]
