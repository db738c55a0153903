"""Segmenting files into a folder, where one bad file does not stop the others."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write, check_writable
from napari_transgunet.models.model import Model
from napari_transgunet.scans.finding import find_scans, output_names, passed_over, scan_name
from napari_transgunet.scans.masks import is_mask, read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.writing import (
    FORMATS,
    check_format,
    default_format,
    mask_path,
    write_mask,
)


class Job(NamedTuple):
    path: Path
    name: str
    """Of its outputs, unique in the batch."""


class Batch:
    def __init__(
        self,
        inputs: Sequence[Path],
        out: Path,
        format: str | None,
        read_options: dict[str, Any],
        explain: bool = False,
    ) -> None:
        self._out, self._format = out, format and format.lower()
        self._read_options, self._explain = read_options, explain
        if self._format not in (None, *FORMATS):
            raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
        self.problems: list[InputError] = []
        """For the inputs that hold no scan."""
        self.left_out: list[Path] = []
        """The subfolders whose image files are not segmented."""
        paths: dict[Path, Path] = {}
        for given in inputs:
            try:
                found = find_scans(given)
                paths |= {path.absolute(): path for path in found}
                self.left_out += [x for x in passed_over(given, found) if x not in (*inputs, out)]
            except InputError as error:
                self.problems.append(error)
        self.jobs = list(map(Job, paths.values(), output_names(paths), strict=True))
        if self.jobs:
            check_writable(out)

    def run(
        self, job: Job, model: Model, progress: Callable[[float], None]
    ) -> tuple[Path, tuple[str, ...]]:
        """The mask's path, and what the user should know about it."""
        scan = read_scan(job.path, **self._read_options)
        if scan.labels is not None:
            raise InputError(f"{job.path} is a mask; give the scan that it belongs to.")
        format = self._format or default_format(scan)
        check_format(scan, format)
        path = mask_path(self._out, job.name, format)
        if path.exists() and not _is_marked_as_mask(path):
            raise InputError(f"{path} exists and is not an earlier result; choose another folder.")
        result = model.segment(scan, progress)
        kept = _keep_if_different(path, scan, result.labels)
        write_mask(result.mask, scan, path, format)
        if self._explain:
            from napari_transgunet.models.figure import save_explanation

            save_explanation(result, self._out / "explain", job.name)
        is_renamed = job.name != scan_name(job.path)
        renamed = [f"Another scan has its name, so its mask is {path.name}."] * is_renamed
        return path, (*scan.notes, *result.warnings, *renamed, *kept)


def _is_marked_as_mask(path: Path) -> bool:
    with suppress(InputError):
        return is_mask(path) or read_scan(path).labels is not None
    return False


def _keep_if_different(path: Path, scan: Scan, labels: np.ndarray) -> tuple[str, ...]:
    """An earlier mask may have been corrected since, so it is copied aside first."""
    with suppress(InputError):
        if not path.exists() or np.array_equal(read_mask(path, scan).array, labels):
            return ()
    places = (path.parent / ".replaced" / str(number) / path.name for number in count(1))
    place = next(place for place in places if not place.exists())
    with atomic_write(place) as draft:
        shutil.copyfile(path, draft)
    with suppress(OSError):  # Only now, as a draft cannot be read-only.
        shutil.copystat(path, place)
    return (f"The earlier mask was different, and is kept as {place}.",)
