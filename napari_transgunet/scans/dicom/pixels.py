"""The real values of DICOM frames."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import get_expected_length

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import (
    check_size,
    check_stored,
    decoding,
    native,
    rescaled,
)
from napari_transgunet.scans.dicom.codecs import decoder_for
from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.headers import PIXEL_KEYWORDS


def read_values(frames: Sequence[Frame]) -> np.ndarray:
    """(frames, rows, columns), plus an axis for colour. One file is held at a time beside it."""
    check_size(frames[0].path, (len(frames), *frames[0].shape))
    unread = Counter(frame.path for frame in frames)
    array = np.empty(0)
    for index, frame in enumerate(frames):
        with decoding(frame.path):
            values = native(frame.path, _real_values(frame))
            if index == 0:
                array = np.empty((len(frames), *values.shape), values.dtype)
            elif not _fits(values, array.dtype):
                array = _widened(array, index, values.dtype)
            array[index] = values
        unread[frame.path] -= 1
        if not unread[frame.path]:
            for keyword in PIXEL_KEYWORDS:
                frame.header.pop(keyword, None)
    return array


def _fits(values: np.ndarray, kind: np.dtype) -> bool:
    return np.can_cast(values.dtype, kind) or np.array_equal(values.astype(kind), values)


def _widened(array: np.ndarray, filled: int, kind: np.dtype) -> np.ndarray:
    wider = np.empty(array.shape, "f4" if kind.kind == "f" else np.result_type(array, kind))
    wider[:filled] = array[:filled]
    return wider


def _real_values(frame: Frame) -> np.ndarray:
    header = frame.header
    stored = stored_values(frame)
    if stored.ndim == 3:
        return stored
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(stored, header)[..., :3]
        deep = colours.dtype.itemsize > 1 and _palette_is_deep(header)
        return (colours >> 8 if deep else colours).astype(np.uint8)
    if header.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, header)
    slope = frame.get("PixelValueTransformationSequence", "RescaleSlope")
    intercept = frame.get("PixelValueTransformationSequence", "RescaleIntercept")
    slope = slope or header.get("DoseGridScaling") or 1
    return rescaled(stored, float(slope), float(intercept or 0))


def _palette_is_deep(header: Dataset) -> bool:
    """Some files keep 8-bit colours in 16-bit entries."""
    entries = np.arange(2**header.BitsStored, dtype=np.uint16)
    return bool(apply_color_lut(entries, header).max() > 255)


def stored_values(frame: Frame) -> np.ndarray:
    """One frame as it is stored, but with colour as RGB."""
    header = frame.header
    syntax = header.file_meta.TransferSyntaxUID
    decoder = decoder_for(syntax)
    if decoder is None:
        raise InputError(
            f"{frame.path} is compressed as {syntax.name}, which cannot be decoded; "
            "export it uncompressed."
        )
    if not syntax.is_compressed:
        check_stored(frame.path, get_expected_length(header), syntax.is_deflated)
        if header.BitsAllocated == 1:
            return _bits(frame)
    return decoder.as_array(header, index=frame.index)[0]


def _bits(frame: Frame) -> np.ndarray:
    """pydicom misplaces a single frame that does not start on a byte."""
    count = math.prod(frame.shape)
    start, skipped = divmod(frame.index * count, 8)
    packed = np.frombuffer(frame.header.PixelData, np.uint8)[start : start + count // 8 + 2]
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + count].reshape(frame.shape)
