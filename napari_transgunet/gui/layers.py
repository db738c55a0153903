"""Scans and masks as napari layers, and the tag by which they are known again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import DirectLabelColormap

from napari_transgunet.gui.grid import Grid
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.windows import windows_for

KEY = "transgunet"
ASIDE = "transgunet_aside"
"""In the metadata of a layer that is drawn for a scan, and is neither a scan nor a mask."""
FILL_OPACITY = 0.45
_SPARE_COLOURS = 14

LayerData = tuple[np.ndarray, dict[str, Any], str]


@dataclass(frozen=True, eq=False, repr=False)
class Tag:
    """In a layer's metadata: the scan that it lies on. Printing it shows nothing of the scan."""

    grid: Grid
    labels: tuple[Label, ...] = ()
    data: np.ndarray | None = None
    """For an image, the array that was handed to napari."""


def tag_of(metadata: dict[str, Any]) -> Tag | None:
    tag = metadata.get(KEY)
    return tag if isinstance(tag, Tag) else None


def is_scan(layer: Layer) -> bool:
    return isinstance(layer, Image) and ASIDE not in layer.metadata


def assign(layer: Layer, options: dict[str, Any]) -> None:
    """Only what differs: any assignment redraws a layer, and one to `visible` drops its tool."""
    for name, value in options.items():
        now = getattr(layer, name)
        now = now.name if name == "colormap" else getattr(now, "affine_matrix", now)
        if not np.array_equal(now, value):
            setattr(layer, name, value)


def own_grid(image: Image) -> Grid | None:
    """For an image that our reader opened, unless its data has since been replaced."""
    tag = tag_of(image.metadata)
    return tag.grid if tag and tag.data is image.data else None


def image_layer(scan: Scan) -> LayerData:
    """In the radiological view, on an axis-aligned grid with true proportions."""
    grid = Grid.radiological(scan)
    data = grid.view.apply(scan.array)
    options = {
        "name": scan.name,
        "rgb": scan.is_rgb,
        "metadata": {KEY: Tag(grid, data=data)},
        "interpolation2d": "linear",
        "blending": "translucent_no_depth",
        "axis_labels": ["slice"] * 3 if scan.is_volume else None,  # whichever has the slider
        **proportions(grid),
    }
    if not scan.is_rgb:
        options["colormap"] = "gray_r" if scan.inverted else "gray"
    if scan.is_rgb and scan.array.dtype == np.uint8:
        options["contrast_limits"] = (0, 255)
    else:
        options["contrast_limits"] = next(iter(windows_for(scan).values()), None) or spread(scan)
    return data, options, "image"


def refill(image: Image, mask: Labels, scan: LayerData) -> None:
    """Have an image layer show another scan with the same axes and type of values, and leave a
    mask's layer ready for that scan's. Nothing that was set for the last scan stays."""
    data, options, _ = scan
    _reset(mask, {"opacity": FILL_OPACITY, "show_selected_label": False, "metadata": {}})
    ndim = image.ndim
    unmoved = {
        "affine": np.eye(ndim + 1),
        "rotate": np.eye(ndim),
        "shear": np.zeros_like(image.shear),
        "translate": np.zeros(ndim),
    }
    image.contrast_limits_range = options["contrast_limits"]
    _reset(image, unmoved | {name: x for name, x in options.items() if x is not None})
    image.data = data


def _reset(layer: Layer, options: dict[str, Any]) -> None:
    """To these options, and otherwise to napari's own."""
    usual = {name: x.default for name, x in signature(type(layer)).parameters.items()}
    plain = {name: x for name, x in usual.items() if isinstance(x, str | float | bool)}
    del plain["cache"]  # It is no property.
    assign(layer, plain | {"locked": False} | options)


def proportions(grid: Grid) -> dict[str, Any]:
    """Uneven gaps are drawn at their mean, so only in-plane spacing decides on the unit."""
    geometry = grid.scan.geometry
    return {
        "scale": [geometry.proportions[axis] for axis in grid.view.axes],
        "units": ["mm" if all(geometry.spacing[-2:]) else "pixel"] * len(geometry.shape),
    }


def spread(scan: Scan) -> tuple[float, float]:
    """A window around all but the most extreme values."""
    thinned = tuple(np.s_[:: max(1, side // 64)] for side in scan.geometry.shape)
    values = np.asarray(scan.array[thinned], np.float32)
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values, [0.2, 99.8]).tolist()
    if low == high:
        low, high = float(values.min()), float(values.max())
    return low, high if high > low else low + max(1.0, abs(low))


def naming(grid: Grid, labels: Sequence[Label], hidden: Iterable[int] = ()) -> dict[str, Any]:
    """The options that give a Labels layer its names, its colours and its scan."""
    highest = max((label.id for label in labels), default=0)
    spare = map(Label.numbered, range(highest + 1, min(256, highest + _SPARE_COLOURS)))
    colours: dict[int | None, str] = {None: "white", 0: "transparent"}
    colours |= {label.id: label.colour for label in (*spare, *labels)}
    colours |= dict.fromkeys(hidden, "transparent")
    return {
        "colormap": DirectLabelColormap(color_dict=colours),
        "features": {
            "index": [0, *(label.id for label in labels)],
            "name": ["background", *(label.name for label in labels)],
        },
        "metadata": {KEY: Tag(grid, tuple(labels))},
    }
