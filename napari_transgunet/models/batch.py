"""Segmenting files into a folder, where one bad file does not stop the others."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from napari_transgunet.errors import InputError
from napari_transgunet.files import check_writable
from napari_transgunet.models.model import Model
from napari_transgunet.scans.finding import find_scans, output_names
from napari_transgunet.scans.reading import read_scan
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
        paths: dict[Path, Path] = {}
        for given in inputs:
            try:
                paths |= {path.absolute(): path for path in find_scans(given)}
            except InputError as error:
                self.problems.append(error)
        self.jobs = list(map(Job, paths.values(), output_names(paths)))
        self._inputs = set(map(_identity, paths))
        if self.jobs:
            check_writable(out)

    def run(
        self, job: Job, model: Model, progress: Callable[[float], None]
    ) -> tuple[Path, tuple[str, ...]]:
        """The mask's path, and what the user should know about it."""
        scan = read_scan(job.path, **self._read_options)
        format = self._format or default_format(scan)
        check_format(scan, format)
        path = mask_path(self._out, job.name, format)
        if path.exists() and _identity(path) in self._inputs:
            raise InputError(f"{path} is one of the scans; choose another folder for the masks.")
        result = model.segment(scan, progress)
        write_mask(result.mask, scan, path, format)
        if self._explain:
            from napari_transgunet.models.figure import save_explanation

            save_explanation(result, self._out / "explain", job.name)
        return path, (*scan.notes, *result.warnings)


def _identity(path: Path) -> tuple[int, int]:
    """The same for a file under any link or letter case."""
    status = path.stat()
    return status.st_dev, status.st_ino
