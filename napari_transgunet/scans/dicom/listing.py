"""Finding the DICOM files among others."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.kinds import is_hidden, kind_of


def dicom_files(folder: Path, nested: bool = True) -> Iterator[Path]:
    """The DICOM files in a folder, and those named like them, which are damaged ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if nested and not is_hidden(Path(name)))
        files = [Path(parent, name) for name in sorted(names) if not is_hidden(Path(name))]
        patterns, others = set(), []
        for file in files:
            with decoding(file):
                kind = kind_of(file)
            if kind == "dicom":
                patterns.add(_pattern(file))
                yield file
            else:
                others.append(file)
        yield from (file for file in others if _pattern(file) in patterns)


def _pattern(file: Path) -> str:
    return re.sub(r"\d+", "0", file.name)
