"""Take the manual's screenshots, on the built-in sample.

xvfb-run -a -s "-screen 0 1366x768x24" python resources/screenshots.py
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import nibabel as nib
import numpy as np
from PIL import Image
from qtpy.QtCore import QEvent, QPoint
from qtpy.QtWidgets import QApplication
from scipy.ndimage import binary_erosion

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.reader import DOCK, PLUGIN
from napari_transgunet.scans.scan import Scan

PINS = ((130, 80), (215, 165), (160, 375))
"""Rows and columns in the liver, the right kidney and the spleen."""


def settle() -> None:
    """Let the jobs finish, and then the layouts."""
    calm = 0
    while calm < 30:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)
        calm = 0 if Job.running else calm + 1


def study(scan: Scan, folder: Path) -> Path:
    """Twelve scans, made by shifting the sample."""
    folder.mkdir()
    rows, columns = scan.geometry.spacing
    for number in range(12):
        array = np.roll(scan.array, 4 * number, axis=1)
        image = nib.Nifti1Image(array.T[..., None], np.diag([-columns, -rows, 4, 1]))
        nib.save(image, folder / f"scan {number + 1}.nii.gz")
    return folder


def shrunk(mask: np.ndarray) -> np.ndarray:
    """A reviewer who draws more tightly than the model."""
    return mask * binary_erosion(mask, np.ones((1, 7, 7)[-mask.ndim :]))


def main(folder: Path, scratch: Path) -> None:
    viewer = napari.Viewer(title="TransGUNet")
    viewer.theme = "dark"
    viewer.window.resize(1366, 768)
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)

    def take(name: str, dock_only: bool = False) -> None:
        settle()
        picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
        if dock_only:
            corner = dock.mapTo(dock.window(), QPoint())
            x, y = corner.x(), corner.y()
            picture = picture.crop((x, y, x + dock.width(), y + dock.height()))
        picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
        picture.save(folder / f"{name}.png", optimize=True)

    def correct(count: int) -> None:
        for _ in range(count):
            settle()
            dock.session.keeper.work.edit(shrunk(dock.session.keeper.work.mask))
            dock.review.next_button.click()
        settle()

    settle()
    (image,) = viewer.open_sample(PLUGIN, "abdomen")
    dock.segment.masks.outline.click()
    dock.segment.button.click()
    take("segment")
    dock.tabs.setCurrentIndex(1)
    take("uncertainty")
    dock.explain.choose("neighbours")
    settle()
    for pin in PINS:
        dock.explain.explorer.pin(image.data_to_world(pin))
    take("neighbours")
    scans, review = study(dock.session.case.scan, scratch / "scans"), dock.review
    dock.tabs.setCurrentIndex(2)
    viewer.layers.clear()
    dock.project.open(scratch / "Abdomen study", create=True)
    review.intake.add(scans)
    correct(4)
    review.tools.click.button.click()
    take("review")
    correct(4)
    train = dock.train
    dock.tabs.setCurrentIndex(3)
    train.minutes.setCurrentIndex(0)
    train.button.click()
    while train.run and len(train.progress.curve.dices) < 2:
        settle()
    take("train", dock_only=True)
    train.progress.stop_button.click()
    while train.run:
        settle()
    take("versions", dock_only=True)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # so that no earlier corrections come back
        main(parser.parse_args().out, Path(scratch))
