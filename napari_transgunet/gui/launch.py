"""The desktop program."""

from pathlib import Path

import napari

from napari_transgunet.gui.reader import DOCK, PLUGIN, open_path
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.warming import load_libraries


def launch(paths: list[Path]) -> None:
    """Open napari with the dock on these scans, or on the sample, until its window is closed."""
    load_libraries()  # A scan is opened at once, so there is no idle moment to do it in.
    viewer = napari.Viewer(title="TransGUNet")
    viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    for path in paths:
        open_path(Session.of(viewer), path)
    if not paths:
        viewer.open_sample(PLUGIN, "abdomen")
    napari.run()
