"""MetaImage: .mha, or .mhd with its data beside it."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import numpy as np
import SimpleITK as sitk
from isal import igzip_lib

from napari_transgunet.scans.choices import pick_volume
from napari_transgunet.scans.decoding import check_size, damaged, unpacked_size, without_alpha
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.hosts import data_file
from napari_transgunet.scans.itk import itk_path
from napari_transgunet.scans.scan import Scan

_STDERR = Lock()
_HEADER = re.compile(rb"(?ms).*?^[ \t]*ElementDataFile[\s=:]+([^\r\n]*?)[ \t\r]*(?:\n|\Z)")
_COMPRESSED = re.compile(rb"(?m)^CompressedData\s*=\s*[Tt1]")
_PLACING = re.compile(rb"(?m)^(TransformMatrix|Orientation|Rotation|Offset|Position|Origin)\b")
_COMPLAINT = re.compile(rb"not read completely|Uncompress failed|MetaImage:")


def read(path: Path, volume: int | None) -> Scan:
    with path.open("rb") as file:
        header = _HEADER.match(start := file.read(1 << 20))
        if header is None:
            raise damaged(path)
        listed = start[header.end() :] + file.read() if header[1].startswith(b"LIST") else b""
    for name in (header[1], *listed.splitlines()):
        data_file(path, name.strip().decode(errors="replace"))
    reader = sitk.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(itk_path(path))
    with _failing_on_complaints(path):
        reader.ReadImageInformation()
        size, channels = reader.GetSize(), reader.GetNumberOfComponents()
        check_size(path, (channels, *size[::-1]))
        item_size = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        _check_inflates(path, header, math.prod(size) * channels * item_size)
        image = reader.Execute()
    shape = size[2::-1] if size[2:3] > (1,) else size[1::-1]
    data = sitk.GetArrayViewFromImage(image).reshape(-1, *shape, channels)
    if channels in (3, 4) and data.dtype == np.uint8:
        array = without_alpha(data[pick_volume(path, volume, len(data), shape)]).copy()
    else:
        point, channel = divmod(pick_volume(path, volume, len(data) * channels, shape), channels)
        array = data[point, ..., channel].copy()
    return Scan(array, _geometry(header[0], image, shape), files=(path,))


def _check_inflates(path: Path, header: re.Match[bytes], claimed: int) -> None:
    """Where compressed data end early, the library fills the rest from memory without a word."""
    is_local = header[1].upper() == b"LOCAL"
    packed = path if is_local else data_file(path, os.fsdecode(header[1]))
    if not (_COMPRESSED.search(header[0]) and packed.is_file()):
        return
    with packed.open("rb") as file:
        file.seek(header.end() if is_local else 0)
        kind = igzip_lib.DECOMP_GZIP if file.peek(1)[:1] == b"\x1f" else igzip_lib.DECOMP_ZLIB
        if unpacked_size(file, igzip_lib.IgzipDecompressor(kind), claimed) != claimed:
            raise damaged(path)


def _geometry(header: bytes, image: sitk.Image, shape: tuple[int, ...]) -> Geometry:
    # The library fills in 1 mm and an axial orientation where the header says nothing.
    if not re.search(rb"(?m)^Element(Spacing|Size)\b", header):
        return Geometry.unplaced(shape)
    spacing, ndim = np.array(image.GetSpacing()), image.GetDimension()
    if ndim < 3 or not _PLACING.search(header):
        return Geometry.from_lengths(shape, spacing[len(shape) - 1 :: -1])
    steps = np.reshape(image.GetDirection(), (ndim, ndim)) * spacing
    return Geometry.from_affine(shape, np.column_stack([steps[:3, 2::-1], image.GetOrigin()[:3]]))


@contextmanager
def _failing_on_complaints(path: Path) -> Iterator[None]:
    """The library reports missing data only on standard error, and returns what it has."""
    with _STDERR, TemporaryFile() as heard:
        stderr = os.dup(2)
        os.dup2(heard.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        heard.seek(0)
        if _COMPLAINT.search(heard.read()):
            raise damaged(path)
