"""Pictures of a result: the mask on its scan, and a panel that shows why."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch as Swatch
from matplotlib.patches import Polygon

from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write
from napari_transgunet.models.explanation import Patch
from napari_transgunet.models.maps import LINKS, MAPS
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.scans.blanking import Blank, hidden_voxels
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.orientation import radiological_view
from napari_transgunet.scans.windows import windows_for

SUFFIXES = (".png", ".pdf", ".svg")
_PANEL_INCHES = 3.0
_OPPOSITE = dict(zip("IPL", "SAR", strict=True))


class _Plane:
    """One of the model's slices, turned as the viewer shows it."""

    def __init__(self, result: Segmentation, slice: int | None, blanks: Sequence[Blank]) -> None:
        self.result, self.axis = result, result.axis
        self.slice = _fullest_slice(result) if slice is None else slice
        self.view = radiological_view(result.scan.geometry)
        self.shown = [place for place, axis in enumerate(self.view.axes) if axis != self.axis]
        self.labels = self.turn(self.take(result.labels))
        self.hidden = self.turn(self.take(hidden_voxels(result.scan, blanks)))
        down, across = (result.scan.geometry.proportions[self.view.axes[p]] for p in self.shown)
        self.aspect = down / across

    def take(self, array: np.ndarray) -> np.ndarray:
        return array if self.axis is None else np.moveaxis(array, self.axis, 0)[self.slice]

    def turn(self, plane: np.ndarray) -> np.ndarray:
        if self.axis is None:
            return self.view.apply(plane)
        return self.view.apply(np.expand_dims(plane, self.axis)).squeeze(
            self.view.axes.index(self.axis)
        )

    def xy(self, indices: np.ndarray) -> np.ndarray:
        return self.view.from_scan(indices)[..., self.shown[::-1]]


def save_overlay(result: Segmentation, path: Path, blanks: Sequence[Blank] = ()) -> None:
    """The mask on the slice that holds most of it."""
    plane = _Plane(result, None, blanks)
    figure, (axes,) = _panels(plane, ["Mask"], None, inches=2 * _PANEL_INCHES)
    _draw_mask(axes, plane)
    _save(figure, path)


def save_figure(
    result: Segmentation,
    path: Path,
    slice: int | None = None,
    pins: Sequence[Sequence[float]] = (),
    map_name: str | None = None,
    links: int = 5,
    window: tuple[float, float] | None = None,
    blanks: Sequence[Blank] = (),
) -> None:
    """Image, the model's mask, a map and patch links, with no name of the scan or its file.

    `slice` counts along `result.axis` and `pins` are array indices on it. By default they are the
    slice that holds most of the mask, and a point deep inside each structure. The `blanks`, and
    what lies outside a DICOM ultrasound region, are black.
    """
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot save a figure as {path.name}; use {', '.join(SUFFIXES)}.")
    plane = _Plane(result, slice, blanks)
    explanation = result.explain(plane.slice)
    name = map_name or result.maps[0]
    linking = [LINKS[result.links].title] if result.links else []
    figure, axes = _panels(plane, ["Image", "Mask", MAPS[name].title, *linking], window)
    _draw_mask(axes[1], plane)
    values = np.where(plane.hidden, 0, plane.turn(explanation.map(name)))
    heat = axes[2].imshow(np.ma.masked_equal(values, 0), "viridis", aspect=plane.aspect, alpha=0.65)
    bar = figure.colorbar(heat, cax=axes[2].inset_axes((0.1, -0.09, 0.8, 0.045)), location="bottom")
    bar.ax.tick_params(labelsize=8)
    if result.links:
        patches = filter(None, map(explanation.patch, pins or _deepest_points(plane)))
        for number, patch in enumerate(patches, 1):
            _draw_links(axes[3], plane, patch, links, Label.numbered(number).colour)
    _save(figure, path)


def save_explanation(result: Segmentation, folder: Path, name: str) -> None:
    """The figure, and every map as a float16 NumPy array on the grid of `scan.array`."""
    save_figure(result, folder / f"{name}.png")
    maps = {map_name: np.empty(result.labels.shape, np.float16) for map_name in result.maps}
    for index in range(len(result.slice_uncertainty)):
        for map_name, values in maps.items():
            planes = values[None] if result.axis is None else np.moveaxis(values, result.axis, 0)
            planes[index] = result.explain(index).map(map_name)
    with atomic_write(folder / f"{name}.npz") as draft:
        np.savez_compressed(draft, allow_pickle=False, **maps)


def _fullest_slice(result: Segmentation) -> int:
    if result.axis is None:
        return 0
    return int(np.argmax([np.count_nonzero(s) for s in np.moveaxis(result.labels, result.axis, 0)]))


def _deepest_points(plane: _Plane) -> list[np.ndarray]:
    from scipy.ndimage import distance_transform_edt

    labels = plane.take(plane.result.labels)
    points = []
    for id in np.unique(labels)[1:5] if labels.any() else [0]:
        depth = distance_transform_edt(np.pad(labels == id, 1))[1:-1, 1:-1]
        point = np.array(np.unravel_index(depth.argmax(), depth.shape))
        points.append(point if plane.axis is None else np.insert(point, plane.axis, plane.slice))
    return points


def _panels(
    plane: _Plane,
    titles: Sequence[str],
    window: tuple[float, float] | None,
    inches: float = _PANEL_INCHES,
) -> tuple[Figure, list[Axes]]:
    scan = plane.result.scan
    pixels = np.nan_to_num(plane.turn(np.asarray(plane.take(scan.array), np.float32)))
    if scan.is_rgb:
        low, high = 0.0, 255 if scan.array.dtype == np.uint8 else float(pixels.max())
    else:
        low, high = window or next(
            iter(windows_for(scan).values()), np.percentile(pixels, [0.5, 99.5])
        )
    pixels = ((pixels - low) / (high - low or 1)).clip(0, 1)
    pixels[plane.hidden] = scan.inverted and not scan.is_rgb
    tall = np.clip(plane.aspect * pixels.shape[0] / pixels.shape[1], 0.3, 2)
    figure = Figure((inches * len(titles), inches * tall + 0.8), dpi=200, layout="constrained")
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for axes, title in zip(panels, titles, strict=True):
        colours = "gray_r" if scan.inverted else "gray"
        axes.imshow(pixels, colours, vmin=0, vmax=1, aspect=plane.aspect)
        axes.set(title=title, xticks=[], yticks=[])
        axes.autoscale(False)
    if plane.view.letters:
        down, across = (plane.view.letters[place] for place in plane.shown)
        places = ((0.5, 0.95), (0.5, 0.04), (0.03, 0.5), (0.97, 0.5))
        style = {"color": "gold", "ha": "center", "va": "center", "transform": panels[0].transAxes}
        for (x, y), text in zip(
            places, (_OPPOSITE[down], down, _OPPOSITE[across], across), strict=True
        ):
            panels[0].text(x, y, text, style)
    return figure, panels


def _draw_mask(axes: Axes, plane: _Plane) -> None:
    found = [label for label in plane.result.card.labels if (plane.labels == label.id).any()]
    rows, columns = (np.arange(-1, side + 1) for side in plane.labels.shape)
    for label in found:
        inside = np.pad(plane.labels == label.id, 1)
        axes.contourf(columns, rows, inside, [0.5, 1], colors=label.colour, alpha=0.3)
        axes.contour(columns, rows, inside, [0.5], colors=label.colour, linewidths=1)
    if found:
        swatches = [Swatch(color=label.colour) for label in found]
        names = [label.name.replace("$", r"\$") for label in found]  # else read as a formula
        place = {"bbox_to_anchor": (0.5, 0), "frameon": False}
        axes.legend(swatches, names, loc="upper center", ncols=2, fontsize=8, **place)


def _draw_links(axes: Axes, plane: _Plane, patch: Patch, count: int, colour: str) -> None:
    axes.add_patch(Polygon(plane.xy(patch.corners), fill=False, color=colour, linewidth=1.2))
    start = plane.xy(patch.centre)
    for end, weight in zip(plane.xy(patch.linked[:count]), patch.weights[:count], strict=True):
        line = np.column_stack([start, end])
        axes.plot(*line, "-o", color=colour, linewidth=0.3 + weight, markevery=[1], markersize=2)


def _save(figure: Figure, path: Path) -> None:
    with atomic_write(path) as draft:
        figure.savefig(draft, bbox_inches="tight")
