"""Folders with a file for each case, and the names by which their files belong together."""

import re
from collections.abc import Callable
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.finding import find_scans, folded, scan_name

MASK_SUFFIX = re.compile(r"_(mask(_\d+)?|segmentation)$", re.IGNORECASE)
"""What BUSI and ISIC add to the name of an image."""
FIRST_CHANNEL = "_0000"
"""What nnU-Net adds to the name of a case."""


def case_files(folder: Path) -> list[Path]:
    """As `find_scans`, but each DICOM file that lies directly in the folder is a case."""
    paths = find_scans(folder)
    if folder.is_dir() and folder in paths:
        return [*(path for path in paths if path != folder), *dicom_files(folder, nested=False)]
    return paths


def case_key(path: Path) -> str:
    """Its stem, whatever the letter case and however a system stores accents."""
    return folded(scan_name(path))


def by_key(paths: list[Path], key: Callable[[Path], str] = case_key) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(key(path), path)) != path:
            raise InputError(f"{other} and {path} have the same stem; rename or remove one.")
    return found
