"""Scans whose right answer is known, and ways to look at a viewer as its user does."""

import time
from threading import Event

import numpy as np
from qtpy.QtWidgets import QApplication

from napari_transgunet.gui.jobs import Job
from napari_transgunet.projects.project import Project
from tests import tiny
from tests.scans import builders

PLUGIN = "napari-transgunet"
SAGITTAL = ((2, 0, 1), (-1, 1, -1))
FLIPPED = ((0, 2, 1), (1, -1, -1))
AS_IS = ((0, 1, 2), (1, 1, 1))


class Gated(tiny.Thresholder):
    """Can be made to wait, or to fail, once it has done some batches."""

    def __init__(self):
        self.calls, self.free, self.error = 0, np.inf, None
        self._gate, self.waiting = Event(), Event()

    def hold_after(self, batches):
        self.free = self.calls + batches

    def open(self):
        self._gate.set()

    def run(self, batch, names=None):
        self.calls += 1
        if self.calls > self.free:
            self.waiting.set()
            assert self._gate.wait(20)
            if self.error:
                raise self.error
        return super().run(batch, names)


def settle(until=lambda: not Job.running):
    """Let the workers finish, and the UI thread hear of it."""
    deadline, calm = time.monotonic() + 300, 0
    while calm < 3:
        assert time.monotonic() < deadline
        QApplication.processEvents()
        calm = calm + 1 if until() else 0
        time.sleep(0.001)


def body(shape=(10, 64, 96)):
    """Along builders.AXIAL: a bright block at the patient's right front, moving with the slice."""
    array = np.full(shape, 10, np.int16)
    for number, plane in enumerate(array):
        plane[8:24, 8 + number : 32 + number] = 200
    return array


def open_body(viewer, folder, order=AS_IS, name="body", array=None):
    stored = builders.restored(body() if array is None else array, builders.AXIAL, order)
    return viewer.open(builders.nifti(folder / f"{name}.nii.gz", *stored), plugin=PLUGIN)[0]


def segment(dock):
    dock.segment.button.click()
    settle()
    return dock.session.case.mask


def value_at(layer, world):
    data = layer.data[0] if layer.multiscale else layer.data
    return np.asarray(data[tuple(np.round(layer.world_to_data(world)).astype(int))])


def letters(viewer):
    """Top, bottom, left and right."""
    overlays = viewer.canvas.overlays
    shown = [overlays[name] for name in overlays if name.startswith("transgunet")]
    return "".join(overlay.text for overlay in shown if overlay.visible)


def study(folder, count=5):
    """Volumes that differ, stored in several ways."""
    folder.mkdir()
    for number in range(count):
        order = (AS_IS, FLIPPED)[number % 2]
        stored = builders.restored(np.roll(body(), 4 * number, 1), builders.AXIAL, order)
        builders.nifti(folder / f"scan{number}.nii.gz", *stored)
    return folder


def saved(keeper):
    """Wait, without asking for it, until all is on disk."""
    settle(lambda: not Job.running and all(project.is_saved for project in keeper.desk.held))
    keeper.refresh()


def on_disk(work):
    """The mask as another program would find it now."""
    return Project(work.project.folder, read_only=True).open(work.id).mask
