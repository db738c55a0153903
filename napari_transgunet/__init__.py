"""Segment medical images with TransGUNet and ATFF.

The public names load on first use, so that napari and the command line start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_transgunet.editing.editor import ClickEditor
    from napari_transgunet.errors import InputError
    from napari_transgunet.models.loading import load_model
    from napari_transgunet.scans.reading import read_scan

__all__ = ["ClickEditor", "InputError", "load_model", "read_scan"]

_HOMES = {
    "ClickEditor": "editing.editor",
    "InputError": "errors",
    "load_model": "models.loading",
    "read_scan": "scans.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
