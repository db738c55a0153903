"""Take the manual's screenshots, on the built-in sample.

xvfb-run -a -s "-screen 0 1366x768x24" python resources/screenshots.py
"""

import argparse
import time
from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.launch import PLUGIN

PINS = ((130, 80), (215, 165), (160, 375))
"""Rows and columns in the liver, the right kidney and the spleen."""


def settle() -> None:
    """Let the jobs finish, and then the layouts."""
    calm = 0
    while calm < 30:
        QApplication.processEvents()
        time.sleep(0.005)
        calm = 0 if Job.running else calm + 1


def main(folder: Path) -> None:
    viewer = napari.Viewer(title="TransGUNet")
    viewer.window.resize(1366, 768)
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "TransGUNet")

    def take(name: str) -> None:
        settle()
        viewer.screenshot(str(folder / f"{name}.png"), canvas_only=False, flash=False)

    settle()
    (image,) = viewer.open_sample(PLUGIN, "abdomen")
    dock.segment.masks.outline.click()
    dock.segment.button.click()
    take("segment")
    dock.tabs.setCurrentIndex(1)
    dock.explain.choose("neighbours")
    settle()
    for pin in PINS:
        dock.explain.explorer.pin(image.data_to_world(pin))
    take("neighbours")
    dock.explain.choose("uncertainty")
    take("uncertainty")
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    main(parser.parse_args().out)
