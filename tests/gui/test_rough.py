"""Rough handling: whatever is done in the middle of a job, no work is lost or misplaced."""

import errno
from threading import Event

import numpy as np
import pytest

from napari_transgunet import InputError, read_scan
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.tools.pointer import Gesture
from napari_transgunet.models import loading
from napari_transgunet.projects.project import Project
from tests.gui.helpers import open_body, saved, segment, settle, study

STROKE = (5, 50, 80)


@pytest.fixture
def gate(monkeypatch):
    """While it is cleared, new jobs wait."""
    gate, run = Event(), Job._run
    gate.set()
    monkeypatch.setattr(Job, "_run", lambda *values: gate.wait(20) and run(*values))
    yield gate
    gate.set()


def click(dock, _out):
    index = np.array([[dock.session.keeper.viewed()[0], 15, 20]])
    dock.review.tools.click._pointer.made.emit(Gesture(index, False, False))


def accept(dock, _out):
    work = dock.session.keeper.work
    for number in range(len(work.mask)):
        work.show(number)
    dock.review.accept_and_next()


def fine_tune(dock, _out):
    dock.session.keeper.work.accept([5])
    dock.tabs.setCurrentIndex(3)
    dock.train.start()


JOBS = {
    "segment": lambda dock, _out: dock.segment.start(),
    "segment all": lambda dock, _out: dock.review.intake.segment_all(),
    "explain": lambda dock, _out: dock.tabs.setCurrentIndex(1),
    "click": click,
    "carry": lambda dock, _out: dock.review.tools.slices.carry.trigger(),
    "accept": accept,
    "fine-tune": fine_tune,
    "export": lambda dock, out: dock.review.exports.export(out, None),
}


def shuffle(dock):
    viewer = dock.session.viewer
    for layer in viewer.layers:
        layer.name = "x"
    viewer.layers.reverse()
    viewer.dims.roll()
    viewer.dims.ndisplay = 3


def close_window(dock):
    """In the order in which a real one does it."""
    assert dock.session.keeper.guard.may_close()
    dock.session.keeper.close()
    dock.session.viewer.layers.clear()
    dock.wires.close()


UPSETS = {
    "delete the mask": lambda dock: dock.session.viewer.layers.remove(dock.session.case.mask.layer),
    "delete all": lambda dock: dock.session.viewer.layers.clear(),
    "rename, reorder, roll and 3D": shuffle,
    "change case": lambda dock: dock.review.skip(),
    "close the dock": lambda dock: dock.wires.close(),
    "close the window": close_window,
}


def said(dock):
    parts = (dock.segment, dock.review, dock.review.tasks, dock.project)
    return [part.problem.text() for part in parts if part.problem.text()]


@pytest.mark.filterwarnings("ignore:Contours are not displayed")  # napari says so, in 3D
@pytest.mark.parametrize("upset", UPSETS)
@pytest.mark.parametrize("job", JOBS)
def test_any_job_survives(dock, viewer, tmp_path, gate, notices, answers, job, upset):
    answers.append("Close anyway")
    dock.tabs.setCurrentIndex(2)
    dock.review.intake.add(study(tmp_path / "scans", 3))
    settle()
    keeper, case = dock.session.keeper, dock.session.case
    work = keeper.work
    case.mask.layer.paint(STROKE, 1)
    painted = work.edited > 0
    gate.clear()
    before = len(Job.running)
    JOBS[job](dock, tmp_path / "out")
    assert len(Job.running) > before
    UPSETS[upset](dock)
    gate.set()
    saved(keeper)

    assert not [text for text in (*said(dock), *notices) if "unexpectedly" in text]
    stored = Project(work.project.folder, read_only=True)
    assert painted.any()
    assert stored.open(work.id).mask[painted].all()
    for other in (x for x in stored.cases if x.id != work.id and x.summary.stage != "new"):
        assert other.state == "segmented"
        other = stored.open(other.id)
        np.testing.assert_array_equal(other.mask, other.scan.array > 100)
    for mask in keeper.masks:
        assert mask.layer.visible == (mask is dock.session.case.mask)
        np.testing.assert_array_equal(mask.grid.on_scan(mask.layer.data), mask.works[()].mask)
    for path in tmp_path.glob("out/scan0.*"):
        np.testing.assert_array_equal(read_scan(path).array, work.mask)
    assert not any(case.is_busy for case in dock.session.cases)
    if upset.startswith("close"):
        assert len(viewer.layers) == 2 * (upset == "close the dock")
    else:
        assert (dock.segment.run, dock.review.tasks.job, dock.review.slices.job) == (None,) * 3


def test_a_picture_of_10000_by_10000(dock, viewer):
    pixels = np.zeros((10_000, 10_000), np.uint8)
    pixels[2000:2500, 7000:7500] = 200
    viewer.add_image(pixels, contrast_limits=(0, 255))
    found = segment(dock).layer.data
    assert found.shape == pixels.shape
    assert found[2100:2400, 7100:7400].all()
    assert np.count_nonzero(found) == np.count_nonzero(found[1800:2700, 6800:7700])


@pytest.mark.parametrize("button", ["save", "export"])
def test_a_full_disk_is_a_sentence(dock, viewer, tmp_path, monkeypatch, notices, button):
    def full(*_values):
        raise OSError(errno.ENOSPC, "No space left on device")

    open_body(viewer, tmp_path)
    segment(dock)
    monkeypatch.setattr("os.fsync", full)
    if button == "save":
        dock.segment.masks.save(tmp_path / "out/body.nii.gz")
    else:
        dock.review.exports.export(tmp_path / "out", None)
    settle()
    (sentence,) = [*said(dock), *notices]
    assert "No space left" in sentence
    assert "unexpectedly" not in sentence
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("then", ["ends", "breaks", "is cancelled"])
def test_a_download_shows_its_progress(dock, viewer, tmp_path, monkeypatch, notices, then):
    resume, ended = Event(), []

    def download(_key, progress):
        progress(0.42)
        assert resume.wait(20)
        if then == "breaks":
            raise InputError("Cannot download it; connect to the internet.")
        progress(1)
        ended.append(True)

    monkeypatch.setattr(loading, "needs_download", lambda key: not ended)
    monkeypatch.setattr(loading, "download", download)
    open_body(viewer, tmp_path)
    tab = dock.segment
    tab.button.click()
    settle(lambda: tab.busy.isVisible() and tab.busy.bar.text() == "42%")
    assert tab.status.text().startswith("Downloading")
    if then == "is cancelled":
        tab.busy.cancel_button.click()
    resume.set()
    settle()
    assert bool(ended) == (dock.session.case.mask is not None) == (then == "ends")
    assert said(dock) == ["Cannot download it; connect to the internet."] * (then == "breaks")
    assert tab.button.isEnabled()
    assert not tab.busy.isVisible()
