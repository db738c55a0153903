"""Which scans a path holds, and what to call them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.kinds import is_hidden, kind_of, suffix_of


def existing(path: str | Path) -> Path:
    """The path, if there is something at it."""
    path = Path(path)
    with decoding(path):
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} does not exist; check the path.")
    return path


def find_scans(path: str | Path) -> list[Path]:
    """The scans at a file, a DICOM folder or a folder of scans, sorted; at least one."""
    path = existing(path)
    if path.is_file():
        return [path]
    with decoding(path):
        found = _scans_in(path)
    if not found:
        raise InputError(f"{path} holds no scans; choose the folder that has the image files.")
    return found


def passed_over(path: Path, found: Collection[Path]) -> list[Path]:
    """The subfolders with image files that are not among the scans `found` at the path."""
    if path in found:
        return []
    folders = (entry for entry in path.iterdir() if entry.is_dir() and not is_hidden(entry))
    others = sorted(set(folders).difference(found))
    return [folder for folder in others if any(map(suffix_of, folder.glob("[!.]*")))]


def _scans_in(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not is_hidden(entry))
    kinds = {entry: _kind(entry) for entry in entries if not entry.is_dir()}
    files = [file for file, kind in kinds.items() if kind not in (None, "dicom")]
    files = [file for file in files if suffix_of(file) not in (".img", ".img.gz")]
    loose = [file for file, kind in kinds.items() if kind == "dicom"]
    folders = [entry for entry in entries if entry.is_dir() and any(dicom_files(entry))]
    if not loose and not folders:
        return files
    from napari_transgunet.scans.dicom.survey import has_images, sort_loose

    images, masks, is_series = sort_loose(loose)
    if is_series:
        # Pictures among the slices of a series are previews.
        return [folder, *(file for file in files if kinds[file] not in ("picture", "tiff"))]
    folders = list(filter(has_images, folders))
    if len(images) == 1 and not files and not folders:
        return [folder]
    return sorted(files + (images + folders or masks))


def _kind(file: Path) -> str | None:
    try:
        return kind_of(file)
    except PermissionError:
        return "unreadable"  # Listed, so that it is reported and the other scans still run.


def scan_name(path: str | Path) -> str:
    """The name of the folder, or of the file without its format's suffix."""
    path = Path(os.path.abspath(path))  # noqa: PTH100  A link keeps its own name.
    suffix = suffix_of(path)
    if not suffix or path.is_dir():
        return path.name or "scan"
    return path.name[: -len(suffix)] or "scan"


def output_names(paths: Iterable[str | Path]) -> list[str]:
    """A name for each path's output. Later ones of the same name get -2, -3 and so on."""
    names = [scan_name(path) for path in paths]
    reserved = {folded(name) for name in names}
    given, numbers = [], Counter[str]()
    for name in names:
        unique, key = name, folded(name)
        numbers[key] += 1
        if numbers[key] > 1:
            while folded(unique := f"{name}-{numbers[key]}") in reserved:
                numbers[key] += 1
        given.append(unique)
    return given


def folded(name: str) -> str:
    """Equal for names that some file system takes as one."""
    return unicodedata.normalize("NFC", name).casefold()
