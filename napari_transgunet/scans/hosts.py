"""Paths that name another computer. Windows logs in to it as soon as such a path is looked at."""

import re
from pathlib import Path

from napari_transgunet.errors import InputError


def host_of(path: str | Path) -> str | None:
    """Such as //server; None for a local path. A device path can lead anywhere, so each one
    counts as a host of its own."""
    text = str(path).replace("\\", "/").casefold()
    if not text.startswith(("//", "/??/")):
        return None
    plain = re.match(r"//[^/?.][^/]*", text)
    return plain[0] if plain else text


def data_file(header: Path, name: str) -> Path:
    """The file that a header names for its voxels."""
    if host_of(name) not in (None, host_of(header)):
        raise InputError(f"{header} keeps its data on another computer; put them beside it.")
    return header.parent / name
