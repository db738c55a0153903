"""Doing ahead, while the user looks for a scan, what would make the window stall later."""

import gc
from importlib import import_module

import pint
from qtpy.QtCore import QTimer

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.session import Session

_LIBRARIES = ("scipy.ndimage", "pandas", "skimage.color.colorconv", "huggingface_hub.file_download")
"""Else imported on the UI thread, by napari's first layers and by the model picker."""
_AFTER_MS = 100
"""Importing would slow the dock's own first drawing down."""


def load_libraries() -> None:
    for name in _LIBRARIES:
        import_module(name)


def _lacks_units() -> bool:
    return isinstance(pint.get_application_registry().get(), pint.LazyRegistry)


def _load(_job: Job) -> pint.UnitRegistry | None:
    """napari's first layer would parse all of pint's units. The registry that it waits with is not
    safe to fill from another thread, so a like one is made to take its place."""
    load_libraries()
    return pint.UnitRegistry(on_redefinition="raise") if _lacks_units() else None


def warm(session: Session) -> None:
    """napari collects garbage whenever a layer is removed, and nearly all of that time goes to
    what the libraries hold for good. So that is frozen until the window closes, but never
    together with a layer, whose memory could then not be freed."""

    def freeze() -> None:
        if not (session.viewer.layers or session.keeper.is_closed):
            gc.freeze()

    def loaded(units: pint.UnitRegistry | None) -> None:
        if units is not None and _lacks_units():
            pint.set_application_registry(units)
        freeze()

    def thaw() -> None:
        if session.keeper.is_closed:
            gc.unfreeze()

    freeze()
    session.keeper.leaving.connect(thaw)
    QTimer.singleShot(_AFTER_MS, lambda: Job(_load, loaded))
