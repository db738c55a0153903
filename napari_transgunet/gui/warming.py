"""Doing ahead, while the user looks for a scan, what would make the window stall later."""

import gc
from importlib import import_module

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


def warm(session: Session) -> None:
    """napari collects garbage whenever a layer is removed, and nearly all of that time goes to
    what the libraries hold for good. So that is frozen until the window closes, but never
    together with a layer, whose memory could then not be freed."""

    def freeze(_result: None = None) -> None:
        if not (session.viewer.layers or session.keeper.is_closed):
            gc.freeze()

    def thaw() -> None:
        if session.keeper.is_closed:
            gc.unfreeze()

    freeze()
    session.keeper.leaving.connect(thaw)
    QTimer.singleShot(_AFTER_MS, lambda: Job(lambda _job: load_libraries(), freeze))
