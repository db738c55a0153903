"""What every reader shares: limits, quiet failure and real values."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.geometry import GeometryError
from napari_transgunet.scans.quiet import quiet

MOST_VOXELS = 2048 * 2048 * 2000
MOST_PIXELS_A_SLICE = 16384 * 16384
MOST_ALONG_AN_AXIS = 250_000
"""Also of time points. Each slice costs memory and time, however few voxels it has."""

MILLIMETRES = {
    **{"m": 1000.0, "meter": 1000.0, "cm": 10.0, "mm": 1.0, "millimeter": 1.0, "nm": 1e-6},
    **dict.fromkeys(("um", "\u00b5m", "\u03bcm", "\\u00B5m", "micron", "microns"), 1e-3),
}
"""By the name of a unit. Inches are left out, since they come from print resolutions."""

_BEST_DEFLATE_RATIO = 1032


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a library raises or warns of while reading `path` into one InputError."""
    try:
        with quiet():
            yield
    except GeometryError:
        raise InputError(
            f"{path} has an invalid orientation or spacing; export it again."
        ) from None
    except InputError, ImportError:
        raise
    except MemoryError:
        raise InputError(f"{path} does not fit in memory; crop it or close programs.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read; check its permissions.") from None
    except Exception as error:
        # The library's own words are left out, because they can quote the header.
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, cut short or not an image; copy or export it again.")


def check_size(path: Path, shape: Sequence[int]) -> None:
    """Refuse a header's claim of (..., rows, columns) before anything is allocated for it."""
    shape = [int(length) for length in shape]
    size = " x ".join(map(str, shape[::-1]))
    if min(shape, default=0) < 1 or len(shape) < 2:
        raise InputError(f"{path} holds no picture (its size is {size or 0}); export it again.")
    if math.prod(shape) > MOST_VOXELS or math.prod(shape[-2:]) > MOST_PIXELS_A_SLICE:
        raise InputError(
            f"{path} claims {size} voxels, above the limit of 2048 x 2048 x 2000 in all and "
            "16384 x 16384 a slice; crop it or export it again."
        )
    if max(shape) > MOST_ALONG_AN_AXIS:
        raise InputError(
            f"{path} claims {size} voxels, above the limit of {MOST_ALONG_AN_AXIS:,} along an "
            "axis; crop it or export it again."
        )


def check_stored(path: Path, claimed_bytes: int, deflated: bool) -> None:
    """Refuse a file that is too short for what its header claims, before allocating that."""
    if path.stat().st_size * (_BEST_DEFLATE_RATIO if deflated else 1) < claimed_bytes:
        raise damaged(path)


def unpacked_size(file: BinaryIO, unpacker: Any, most: int) -> int:
    """How many bytes the rest of the file unpacks to, counting no further than just past `most`.
    The `unpacker` is like `bz2.BZ2Decompressor`."""
    size = 0
    while not unpacker.eof and size <= most:
        packed = file.read(1 << 16) if unpacker.needs_input else b""
        if unpacker.needs_input and not packed:
            break
        size += len(unpacker.decompress(packed, 1 << 22))
    return size


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """stored * slope + intercept, in the smallest usual type that holds it."""
    if not (math.isfinite(slope) and math.isfinite(intercept)):
        raise ValueError("The rescale is not a number.")
    if (slope, intercept) == (1, 0):
        return stored
    if stored.dtype.kind in "iu" and slope.is_integer() and intercept.is_integer():
        ends = [int(end) * int(slope) + int(intercept) for end in (stored.min(), stored.max())]
        for kind in (np.int16, np.int32):
            if all(abs(value) <= np.iinfo(kind).max for value in (*ends, slope, intercept)):
                # A step that overflows wraps round and back, since the result fits.
                values: np.ndarray = stored.astype(kind)
                values *= int(slope)
                values += int(intercept)
                return values
    values = np.multiply(stored, slope, dtype=np.float32)
    values += np.float32(intercept)
    return values


def native(path: Path, array: np.ndarray) -> np.ndarray:
    """The voxels in this machine's byte order and in a type that every library takes."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds complex values; export its magnitude instead.")
    kind = {"b1": "u1", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str[1:])
    return np.require(array, kind, ["C", "W"])


def without_alpha(pixels: np.ndarray) -> np.ndarray:
    """(..., 1 to 4 channels) to grey with no channel axis, or to RGB."""
    return pixels[..., 0] if pixels.shape[-1] < 3 else pixels[..., :3]
