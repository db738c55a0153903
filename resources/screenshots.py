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
from qtpy.QtWidgets import QApplication
from scipy.ndimage import binary_erosion

from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.launch import PLUGIN
from napari_transgunet.scans.scan import Scan

PINS = ((130, 80), (215, 165), (160, 375))
"""Rows and columns in the liver, the right kidney and the spleen."""


def settle() -> None:
    """Let the jobs finish, and then the layouts."""
    calm = 0
    while calm < 30:
        QApplication.processEvents()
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
    scans, review = study(dock.session.case.scan, scratch / "scans"), dock.review
    dock.tabs.setCurrentIndex(2)
    viewer.layers.clear()
    dock.project.open(scratch / "Abdomen study", create=True)
    review.intake.add(scans)
    for _ in range(4):
        settle()
        dock.session.keeper.work.edit(shrunk(dock.session.keeper.work.mask))
        review.next_button.click()
    review.tools.click.button.click()
    take("review")
    for _ in range(4):
        settle()
        dock.session.keeper.work.edit(shrunk(dock.session.keeper.work.mask))
        review.next_button.click()
    settle()
    dock.tabs.setCurrentIndex(3)
    dock.train.minutes.setCurrentIndex(0)
    dock.train.button.click()
    while len(dock.train.curve.dices) < 2:
        settle()
    take("train")
    dock.train.stop_button.click()
    while dock.train.trainer:
        settle()
    take("versions")
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # so that no earlier corrections come back
        main(parser.parse_args().out, Path(scratch))
