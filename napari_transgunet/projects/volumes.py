"""A mask-like volume as a NIfTI file whose slices are compressed one by one.

A gzip file may hold many members, so a save only compresses the slices that changed.
"""

import io
import math
from pathlib import Path

import numpy as np
from isal import igzip

from napari_transgunet.errors import InputError
from napari_transgunet.projects.folder import damaged
from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.scan import Scan


class Volume:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.array = np.zeros((1, *shape)[-3:], np.uint8)
        """(slices, rows, columns), also for a picture."""
        self.flat = self.array.reshape(-1)
        self.members = [b""] * len(self.array)
        self.stale: set[int] = set()
        """The slices whose members are out of date."""
        self.changes = 0
        self.changes_saved = 0
        self.used = np.zeros(len(self.array), bool)
        """Which slices may hold anything."""

    def put(self, indices: np.ndarray, values: np.ndarray | int) -> np.ndarray:
        """Set these flat voxels, and return what they held."""
        old = self.flat[indices]
        self.flat[indices] = values
        slices = np.flatnonzero(np.bincount(indices // self.array[0].size))
        self.stale.update(slices.tolist() if self.changes else range(len(self.array)))
        self.used[slices] = True
        self.changes += 1
        return old

    def any(self) -> bool:
        for index in np.flatnonzero(self.used):
            if self.array[index].any():
                return True
            self.used[index] = False
        return False

    def compress(self, slices: set[int]) -> None:
        for index in slices:
            self.members[index] = igzip.compress(self.array[index].data.cast("B"), 1, mtime=0)

    def read(self, path: Path) -> None:
        """Never more than the scan's own size, whatever the file claims."""
        try:
            with decoding(path):
                self._read(path)
        except InputError as error:
            raise damaged(path, "it is missing, cut short or not on the scan's grid") from error

    def _read(self, path: Path) -> None:
        from napari_transgunet.scans.formats.nifti import read_header

        if not path.is_file():
            raise FileNotFoundError(path)
        header = read_header(path)
        shape = header.get_data_shape()
        fits = shape[:2] == self.array.shape[:0:-1] and math.prod(shape) == self.array.size
        if not fits or header.get_data_dtype() != np.uint8:
            raise ValueError("Another grid or type.")
        with igzip.open(path) as file:
            file.seek(header.get_data_offset())
            for index, plane in enumerate(self.array):
                values = np.frombuffer(file.read(plane.size), np.uint8).reshape(plane.shape)
                if values.any():  # Pages that are never written take no memory.
                    plane[:], self.used[index] = values, True
            if file.read(1):  # Reaching the end tests the last checksum.
                raise ValueError("It goes on.")


def header_member(scan: Scan) -> bytes:
    from nibabel import Nifti1Header

    from napari_transgunet.scans.formats.nifti import mask_header

    header = mask_header(scan, np.dtype(np.uint8))
    header.set_data_offset(header.single_vox_offset)
    stream = io.BytesIO()
    Nifti1Header.write_to(header, stream)
    return igzip.compress(stream.getvalue().ljust(header.single_vox_offset, b"\0"), mtime=0)
