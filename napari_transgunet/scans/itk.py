"""Handing paths to SimpleITK."""

import locale
import os
from pathlib import Path

from napari_transgunet.errors import InputError


def itk_path(path: Path) -> str:
    """The library ends the whole process on a path that is not Unicode, as from an old archive."""
    if os.name == "nt" and not str(path).isascii():
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")  # Else the library's C code cannot open it.
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise InputError(
            f"The path of {path.name} has letters in an old encoding; rename the file or folder."
        ) from None
