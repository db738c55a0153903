"""Handing paths to SimpleITK."""

from pathlib import Path

from napari_transgunet.errors import InputError


def itk_path(path: Path) -> str:
    """The library ends the whole process on a path that is not Unicode, as from an old archive."""
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise InputError(
            f"The path of {path.name} has letters in an old encoding; rename the file or folder."
        ) from None
