"""TIFF pictures and stacks, calibrated by ImageJ or OME. Print resolution is no spacing."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from napari_transgunet.scans.choices import Choice, pick_among, pick_volume
from napari_transgunet.scans.decoding import MILLIMETRES, check_size, damaged, without_alpha
from napari_transgunet.scans.formats import picture
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import LABELS_KEY, Mask, labels_from_json, labels_to_json
from napari_transgunet.scans.scan import Scan

_PLAIN = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)


def read(path: Path, volume: int | None) -> Scan:
    with _failing_on_errors(path), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        check_size(path, (page.imagelength, page.imagewidth))
        turned = page.tags.valueof("Orientation", 1) != 1
        # tifffile saves an array of truth values as black on white, which Pillow would invert.
        is_plain = page.photometric in _PLAIN or (tiff.is_shaped and page.bitspersample == 1)
        if _is_picture(tiff) and (turned or not is_plain):
            return picture.read(path, volume)
        array, shape = _voxels(path, tiff, volume)
        spacing = _spacing(tiff)[-len(shape) :]
        labels = (tiff.imagej_metadata or {}).get(LABELS_KEY)
    scan = Scan(
        array * np.uint8(255) if array.dtype == bool else array,
        Geometry.unplaced(shape, spacing),
        inverted=page.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
        files=(path,),
        notes=("The file's orientation tag is not applied; it is shown as stored.",) * turned,
    )
    return replace(scan, labels=labels_from_json(labels)) if labels else scan


def has_palette_or_alpha(path: Path) -> bool:
    """Whether it is a picture whose values alone do not say what is drawn in it."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        has_palette = page.photometric == tifffile.PHOTOMETRIC.PALETTE
        has_alpha = page.photometric == tifffile.PHOTOMETRIC.RGB and page.samplesperpixel == 4
        return _is_picture(tiff) and (has_palette or has_alpha)


def _is_picture(tiff: tifffile.TiffFile) -> bool:
    return len(tiff.pages) == 1 and tiff.pages.first.bitspersample <= 8 and not tiff.is_imagej


def _voxels(
    path: Path, tiff: tifffile.TiffFile, volume: int | None
) -> tuple[np.ndarray, tuple[int, ...]]:
    series = list(tiff.series)
    # A stack that was written page by page comes as one series a page.
    is_stack = len({(one.shape, one.dtype) for one in series}) == 1 and len(series[0].pages) == 1
    if len(series) > 1 and not is_stack:
        choices = [
            Choice(f"image {index + 1}", None, one.shape[::-1], {"volume": index})
            for index, one in enumerate(series)
        ]
        series, volume = [series[pick_among(path, volume, choices)]], None
    sizes = {"I": len(series)} | dict(zip(series[0].axes, series[0].shape, strict=True))
    check_size(
        path,
        (
            math.prod(series[0].shape) * len(series) // sizes["Y"] // sizes["X"],
            sizes["Y"],
            sizes["X"],
        ),
    )
    if len(series) > 1:
        array, axes = np.stack([one.asarray() for one in series]), "I" + series[0].axes
    else:
        array, axes = series[0].asarray(), series[0].axes
    colour = [axes.index("S")] if "S" in axes and sizes["S"] <= 4 else []
    others = [i for i, axis in enumerate(axes) if axis not in "YX" and i not in colour]
    # A few channels are no slices, but many programs call a stack's slices channels.
    deep = [i for i in others if axes[i] != "C" or array.shape[i] > 4]
    depth = [axes.index("Z")] if "Z" in axes else deep[-1:]
    grid = [*depth, axes.index("Y"), axes.index("X")]
    shape = tuple(array.shape[i] for i in grid)
    array = array.transpose([i for i in others if i not in depth] + grid + colour)
    volumes = array.reshape(-1, *array.shape[-len(grid + colour) :])
    array = volumes[pick_volume(path, volume, len(volumes), shape)]
    return without_alpha(array) if colour else array, shape


def _spacing(tiff: tifffile.TiffFile) -> tuple[float | None, ...]:
    if tiff.ome_metadata:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        sizes = [pixels.get(f"PhysicalSize{axis}") for axis in "ZYX"]
        units = [pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"]
    else:
        imagej = tiff.imagej_metadata or {}
        across, down = tiff.pages.first.resolution
        sizes = [imagej.get("spacing"), down and 1 / down, across and 1 / across]
        units = [imagej.get(f"{axis}unit", imagej.get("unit")) for axis in "zyx"]
    return tuple(
        abs(size) * MILLIMETRES[unit] if size and unit in MILLIMETRES else None
        for size, unit in zip(sizes, units, strict=True)
    )


@contextmanager
def _failing_on_errors(path: Path) -> Iterator[None]:
    """Of a stack that is cut short, the library logs an error and returns the pages it has."""
    thread, levels = threading.get_ident(), []

    def overhear(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            levels.append(record.levelno)
        return record.thread != thread

    tifffile.logger().addFilter(overhear)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(overhear)
    if max(levels, default=0) >= logging.ERROR:
        raise damaged(path)


def write(mask: Mask, scan: Scan, path: Path) -> None:
    gap, down, across = (None, *scan.geometry.spacing)[-3:]
    metadata = {"axes": "ZYX"[-mask.array.ndim :], LABELS_KEY: labels_to_json(mask.labels)}
    resolution = None
    if down and across:
        resolution = (1 / across, 1 / down)
        metadata |= {"unit": "mm"} | ({"spacing": str(gap)} if gap else {})
    tifffile.imwrite(
        path,
        mask.array,
        imagej=True,
        photometric="minisblack",
        compression="zlib",
        resolution=resolution,
        metadata=metadata,
    )
