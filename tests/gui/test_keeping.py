"""Saving by itself, and bringing work back."""

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers._source import layer_source

from napari_transgunet import InputError, read_scan
from napari_transgunet.gui.keeping.guard import DISCARD, ELSEWHERE
from napari_transgunet.gui.reader import open_path
from napari_transgunet.gui.session import Session
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.writing import write_mask
from tests.gui.helpers import SAGITTAL, body, on_disk, open_body, saved, segment, settle
from tests.scans import builders


@pytest.fixture
def disk(monkeypatch):
    """Fills up when told to."""
    from napari_transgunet.projects import folder, state

    class Disk:
        is_full = False

    def write(path, *pieces, real=folder.write_bytes):
        if Disk.is_full and "rescue" not in path.parts:
            raise InputError("The disk is full; free some space.")
        real(path, *pieces)

    for module in (folder, state):
        monkeypatch.setattr(module, "write_bytes", write)
    return Disk


@pytest.fixture
def second_window(qapp):
    session = Session.of(viewer := ViewerModel())
    yield session
    settle()
    session.keeper.close()
    del viewer


def test_looking_and_segmenting_store_nothing(dock, viewer, tmp_path, data_folder):
    open_body(viewer, tmp_path)
    segment(dock)
    viewer.dims.set_current_step(0, 1)
    saved(dock.session.keeper)
    assert (dock.project.button.text(), dock.project.state.text()) == (
        "Project: tiny (default)",
        "No edits",
    )
    dock.session.keeper.close()
    assert not list(data_folder.rglob("*"))


@pytest.mark.parametrize("then", ["nothing", "undo", "redo", "no mask", "no image", "no dock"])
def test_every_change_reaches_the_disk_unasked(dock, viewer, tmp_path, then):
    image = open_body(viewer, tmp_path, SAGITTAL)
    layer, keeper = segment(dock).layer, dock.session.keeper
    work, grid = keeper.work, dock.session.case.grid
    layer.paint((5, 15, 20), 0)
    saved(keeper)
    assert dock.project.state.text() == "All saved"
    if then == "no image":
        viewer.layers.remove(image)
    if then == "no dock":
        dock.wires.close()
    layer.paint((6, 40, 40), 2)
    for step in {"undo": ["undo"], "redo": ["undo", "redo"]}.get(then, []):
        saved(keeper)
        getattr(layer, step)()
    if then == "no mask":
        viewer.layers.remove(layer)
    saved(keeper)
    assert layer.data[6, 40, 40] == 2 * (then != "undo")
    np.testing.assert_array_equal(on_disk(work), grid.on_scan(layer.data))


def by_hand(viewer, folder):
    open_body(viewer, folder, SAGITTAL)


def other_reader(viewer, folder):
    with layer_source(path=str(builders.nifti(folder / "body.nii", body()))):
        viewer.add_image(body().transpose(0, 2, 1)[:, ::-1])


def altered(viewer, folder):
    with layer_source(path=str(builders.nifti(folder / "body.nii", body()))):
        viewer.add_image(body() + 1)


def no_file(viewer, _folder):
    viewer.add_image(body())


@pytest.mark.parametrize("opener", [by_hand, other_reader, altered, no_file])
def test_the_first_stroke_on_a_new_layer_is_kept_and_comes_back(dock, viewer, tmp_path, opener):
    opener(viewer, tmp_path)
    settle()
    viewer._new_labels()
    layer, keeper = viewer.layers[-1], dock.session.keeper
    layer.paint((5, 15, 20), 1)
    layer.undo()
    assert not layer.data.any()
    layer.redo()
    drawn = layer.data.copy()
    saved(keeper)
    np.testing.assert_array_equal(on_disk(keeper.work), keeper.work.mask)
    viewer.layers.clear()
    dock.project.open(None)
    opener(viewer, tmp_path)
    settle()
    assert drawn.any()
    np.testing.assert_array_equal(viewer.layers[1].data, drawn)


def test_a_dropped_mask_is_matched_by_name_and_replaces_no_correction(dock, viewer, tmp_path):
    open_body(viewer, tmp_path, SAGITTAL)
    first, keeper = segment(dock).layer, dock.session.keeper
    first.paint((5, 15, 20), 0)
    scan = read_scan(tmp_path / "body.nii.gz")
    ids, path = (scan.array < 100).astype(np.uint8), tmp_path / "m.seg.nrrd"
    write_mask(Mask(ids, (Label(1, "air", "#ff0000"),)), scan, path)
    open_path(dock.session, path)
    dropped = viewer.layers[-1]
    dropped.paint((5, 15, 20), 1)
    assert [label.name for label in keeper.project.labels] == ["label 1", "air"]
    assert (np.unique(dropped.data).tolist(), dropped.selected_label) == ([0, 2], 2)
    both = [first.data.copy(), dropped.data.copy()]
    dropped.undo()
    np.testing.assert_array_equal(keeper.work.mask, 2 * ids)
    dropped.redo()
    assert len({case.group for case in keeper.project.cases}) == 1
    viewer.layers.clear()
    dock.project.open(None)
    open_body(viewer, tmp_path, SAGITTAL)
    settle()
    np.testing.assert_array_equal([layer.data for layer in viewer.layers[1:]], both)


def test_each_time_point_is_a_case_that_comes_back(dock, viewer):
    series = np.stack([body(), body()[:, ::-1], body()])
    viewer.add_image(series)
    layer = segment(dock).layer
    for time in range(3):
        viewer.dims.set_current_step(0, time)
        settle()
        layer.paint((time, 5, 40, 20 + 20 * time), 2)
    drawn = layer.data.copy()
    assert len(dock.session.keeper.project.cases) == 3
    viewer.layers.clear()
    dock.project.open(None)
    viewer.add_image(series)
    for time in (2, 1, 0):
        viewer.dims.set_current_step(0, time)
        settle()
    assert len(viewer.layers) == 2
    np.testing.assert_array_equal(viewer.layers[1].data, drawn)


def test_a_layer_that_cannot_be_kept_says_so(dock, viewer, tmp_path, notices, answers):
    open_body(viewer, tmp_path)
    layer = viewer.add_labels(np.zeros((3, 4, 5), np.uint8), name="odd", units="mm")
    layer.paint((1, 1, 1), 1)
    assert layer.data.any()
    assert "odd is not saved" in dock.project.problem.text()
    answers.append(None)
    assert not dock.session.keeper.guard.may_close()
    assert dock.project.state.text() == "NOT SAVED"


def test_a_failed_save_is_shown_until_it_is_solved(dock, viewer, tmp_path, disk, notices):
    open_body(viewer, tmp_path)
    layer, keeper = segment(dock).layer, dock.session.keeper
    layer.paint((5, 15, 20), 0)
    saved(keeper)
    good, disk.is_full = keeper.work.mask.copy(), True
    layer.paint((5, 40, 40), 1)
    settle(lambda: dock.project.state.text() == "NOT SAVED")
    assert dock.project.problem.isVisible()
    assert keeper.guard.banner.visible
    assert notices == ["The disk is full; free some space."]
    dock.project.open(None)
    assert layer in viewer.layers
    np.testing.assert_array_equal(on_disk(keeper.work), good)
    disk.is_full = False
    saved(keeper)
    assert not dock.project.problem.isVisible()
    assert not keeper.guard.banner.visible
    np.testing.assert_array_equal(on_disk(keeper.work), keeper.work.mask)


@pytest.mark.parametrize("answer", [ELSEWHERE, DISCARD, "not needed"])
def test_closing_the_window_saves_or_asks(model, window, tmp_path, disk, answers, notices, answer):
    viewer, dock = window
    open_body(viewer, tmp_path)
    layer, work = segment(dock).layer, dock.session.keeper.work
    disk.is_full = answer != "not needed"
    layer.paint((5, 15, 20), 0)
    if disk.is_full:
        answers += [None, answer, tmp_path / "rescue"]
        assert not viewer.window._qt_window.close()
        assert viewer.window._qt_window.isVisible()
    viewer.close()
    assert work.project.read_only
    assert bool(answers.asked) == disk.is_full
    if answer != DISCARD:
        with Project(work.project.folder) as project:
            np.testing.assert_array_equal(project.open(work.id).mask, work.mask)


def test_a_second_window_leaves_the_firsts_work(dock, viewer, tmp_path, second_window, notices):
    open_body(viewer, tmp_path)
    viewer._new_labels()
    viewer.layers[-1].paint((5, 15, 20), 1)
    first = dock.session.keeper
    saved(first)
    open_path(second_window, tmp_path / "body.nii.gz")
    settle()
    assert "open in another window" in notices[0]
    second_window.viewer._new_labels()
    second_window.viewer.layers[-1].paint((5, 40, 40), 1)
    saved(second := second_window.keeper)
    assert first.project.folder != second.project.folder
    for keeper in (first, second):
        np.testing.assert_array_equal(on_disk(keeper.work), keeper.work.mask)
    dock.project.open(second.project.folder)
    assert "another window" in dock.project.refusal.text()


def test_a_projects_model_on_an_unknown_computer_is_named_on_opening(dock, tmp_path):
    with Project(tmp_path / "theirs", create=True) as project:
        project.set_model("//elsewhere/models/liver")
    dock.project.open(tmp_path / "theirs")
    assert "if you trust it" in dock.project.refusal.text()
