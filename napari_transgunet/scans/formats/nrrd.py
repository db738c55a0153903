"""NRRD, with its data attached or in a file beside it."""

import math
from bz2 import BZ2Decompressor
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip_lib

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import pick_volume
from napari_transgunet.scans.decoding import (
    MILLIMETRES,
    check_size,
    damaged,
    unpacked_size,
    without_alpha,
)
from napari_transgunet.scans.formats.slicer import segments_in
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.hosts import data_file
from napari_transgunet.scans.scan import Scan

_SIGNS_TO_LPS = {
    "left-posterior-superior": (1, 1, 1),
    "lps": (1, 1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_UNPACKERS: dict[str, Callable[[], object]] = {
    **dict.fromkeys(("gzip", "gz"), partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP)),
    **dict.fromkeys(("bzip2", "bz2"), BZ2Decompressor),
}
_WIDEST, _MOST_SKIPPED = 8, 1 << 24
"""The bytes of a value, and those that may come before the first."""


def read(path: Path, volume: int | None) -> Scan:
    layers, geometry, header = read_layers(path)
    if segments := segments_in(path, layers, geometry, header):
        return segments.scan(path, volume)
    kinds = " ".join(header.get("kinds", ())).lower()
    looks_like_colour = "vector" in kinds and layers.dtype == np.uint8
    if len(layers) in (3, 4) and ("color" in kinds or looks_like_colour):
        layers = without_alpha(np.moveaxis(layers, 0, -1))[None]
    array = layers[pick_volume(path, volume, len(layers), geometry.shape)]
    return Scan(array.copy() if len(layers) > 1 else array, geometry, files=_files(path, header))


def read_layers(path: Path) -> tuple[np.ndarray, Geometry, dict[str, Any]]:
    """(layers, *grid), where every axis that is not spatial counts as layers."""
    with path.open("rb") as file:
        # Given bytes, the library drops every letter outside ASCII from the names of segments.
        header = nrrd.read_header(line.decode(errors="replace") for line in file)
        check_size(path, header["sizes"])
        if not all(file.is_file() for file in _files(path, header)):
            raise InputError(f"{path} needs its data file beside it; copy both files.")
        _check_bounded(path, header, file.tell())
        data = nrrd.read_data(header, file, str(path))
    axes = _spatial_axes(header)[::-1]
    others = [axis for axis in reversed(range(data.ndim)) if axis not in axes]
    shape = tuple(data.shape[axis] for axis in axes)
    check_size(path, shape)
    shape = shape[1:] if len(shape) == 3 and shape[0] == 1 else shape
    layers = data.transpose(others + axes).reshape(-1, *shape)
    return layers, _geometry(header, axes, shape), header


def _files(path: Path, header: dict[str, Any]) -> tuple[Path, ...]:
    name = header.get("datafile", header.get("data file"))
    return (path, data_file(path, name)) if name else (path,)


def _check_bounded(path: Path, header: dict[str, Any], header_end: int) -> None:
    """The library skips lines past the file's end, and unpacks all that there is into memory."""
    *detached, packed = _files(path, header)
    most = _WIDEST * math.prod(header["sizes"].tolist()) + _MOST_SKIPPED
    with packed.open("rb") as file:
        file.seek(0 if detached else header_end)
        for _ in range(header.get("lineskip", header.get("line skip", 0))):
            if not file.readline():
                raise damaged(path)
        unpacker = _UNPACKERS.get(header["encoding"])
        if unpacker and unpacked_size(file, unpacker(), most) > most:
            raise damaged(path)


def _spatial_axes(header: dict[str, Any]) -> list[int]:
    kinds = header.get("kinds", ["domain"] * header["dimension"])
    axes = [axis for axis, kind in enumerate(kinds) if kind.lower() in _SPATIAL_KINDS]
    if "space directions" in header:
        axes = [axis for axis in axes if np.isfinite(header["space directions"][axis]).all()]
    return axes[:3]


def _geometry(header: dict[str, Any], axes: list[int], shape: tuple[int, ...]) -> Geometry:
    units = header.get("space units") or header.get("units") or [""]
    unit = next((MILLIMETRES[name] for name in units if name in MILLIMETRES), 1.0)
    if "space directions" not in header:
        lengths = np.abs(header.get("spacings", [math.nan] * header["dimension"]))[axes] * unit
        return Geometry.from_lengths(shape, lengths[-len(shape) :])
    steps = np.asarray(header["space directions"], dtype=float)[axes, :3] * unit
    signs = _SIGNS_TO_LPS.get(header.get("space", "").lower().removesuffix("-time"))
    if signs is None:
        return Geometry.from_lengths(shape, np.linalg.norm(steps[-len(shape) :], axis=1))
    origin = np.nan_to_num(header.get("space origin", np.zeros(3))[:3]) * unit * signs
    if len(axes) == 2:
        return Geometry.from_slices(shape, origin[None], *(steps * signs))
    return Geometry.from_affine(shape, np.column_stack([*(steps * signs), origin]))
