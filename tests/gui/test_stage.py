"""Going from case to case in the same two layers."""

import gc
import time
import weakref

import numpy as np
import pytest
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDialog, QFileDialog

from napari_transgunet import read_scan
from napari_transgunet.gui import reader
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.review.intake import NEW_TASK
from napari_transgunet.models.segmentation import Segmentation
from tests import tiny
from tests.gui.helpers import (
    PLUGIN,
    SAGITTAL,
    body,
    letters,
    on_disk,
    open_body,
    saved,
    segment,
    settle,
)
from tests.scans import builders


@pytest.fixture
def scans(tmp_path):
    """Two that differ in size, spacing, plane, window and storage."""
    folder = tmp_path / "scans"
    folder.mkdir()
    builders.nifti(folder / "a.nii", body(), builders.AXIAL)
    larger = np.pad(body(), [(0, 6), (0, 8), (0, 0)], constant_values=10) * 2 - 10
    builders.nifti(
        folder / "b.nii",
        *builders.restored(larger, builders.AXIAL @ np.diag([2, 1, 3, 1]), SAGITTAL),
    )
    return folder


def looks(viewer):
    image, mask = viewer.layers
    camera, dims = viewer.scene.camera, viewer.dims
    places = [(x.name, x.data.shape, x.scale.tolist(), x.units) for x in (image, mask)]
    view = (dims.order, dims.range, dims.point, camera.center, camera.zoom, letters(viewer))
    return *places, image.contrast_limits, image.data.tobytes(), mask.data.tobytes(), view


def test_reused_layers_show_a_case_as_new_ones_do(dock, viewer, scans):
    keeper, review = dock.session.keeper, dock.review
    review.intake.add(scans)
    settle()
    layers, first = list(viewer.layers), keeper.work
    layers[1].paint((5, 50, 80), 1)
    painted = first.mask.copy()
    review.skip()
    settle()
    assert list(viewer.layers) == layers
    second, reused = keeper.work, looks(viewer)
    assert sum(shown.sum() for shown in second.state.acceptance.shown) == 1
    layers[1].paint((5, 60, 80), 1)
    layers[1].undo()
    layers[1].undo()  # takes back the model's run, and nothing of the other case
    layers[1].redo()
    saved(keeper)
    np.testing.assert_array_equal(on_disk(first), painted)
    viewer.layers.clear()
    review.open(second.project, second.id)
    settle()
    assert looks(viewer) == reused


def settings(layer):
    """All that napari would save of it, and more, but for what belongs to 3D's cutting plane."""
    state = layer.as_layer_data_tuple()[1]
    state |= {x: getattr(layer, x, None) for x in ("locked", "show_selected_label")}
    state |= {"metadata": [*layer.metadata], "plane": None, "iso_threshold": None}
    return {name: repr(value).replace("-0.", "0.") for name, value in state.items()}


@pytest.mark.parametrize("is_rgb", [False, True])
def test_no_setting_of_one_case_reaches_the_next(dock, viewer, scans, answers, is_rgb):
    answers.append("Use tiny")
    if is_rgb:
        scans = scans / "pictures"
        scans.mkdir()
        for number in range(2):
            tiny.save_picture(scans / f"{number}.png", np.dstack(tiny.disc(number) * 2)[..., :3])
    dock.review.intake.add(scans)
    settle()
    image, mask = layers = list(viewer.layers)
    assert image.rgb == is_rgb
    mirror = np.diag([1] * (image.ndim - 1) + [-1, 1])
    turn = np.diag([1] * (image.ndim - 2) + [-1, -1])
    image.affine, image.rotate, image.translate = mirror, turn, [7] * image.ndim
    image.contrast_limits, image.gamma, image.interpolation2d = (20, 30), 0.3, "nearest"
    image.auto_contrast, mask.show_selected_label = not is_rgb, True
    for layer in layers:
        layer.metadata["patient"] = "the first"
        layer.opacity, layer.blending, layer.locked, layer.visible = 0.1, "additive", True, False
    dock.review.skip()
    settle()
    assert list(viewer.layers) == layers
    work, reused = dock.session.keeper.work, [*map(settings, layers), looks(viewer)]
    viewer.layers.clear()
    dock.review.open(work.project, work.id)
    settle()
    for new, old in zip([*map(settings, viewer.layers), looks(viewer)], reused, strict=True):
        assert old == new


@pytest.fixture
def arriving(dock, scans, monkeypatch):
    """The first case is in view, and the second is asked for but has not been heard of."""
    monkeypatch.setattr(dock.review.flow, "look_ahead", lambda: None)
    dock.review.intake.add(scans)
    settle()
    first = dock.session.keeper.work
    dock.review.skip()
    return first


def test_no_case_arrives_behind_a_dialog(dock, arriving, tmp_path, monkeypatch):
    def ask(_parent, _title, name, _filters):
        dialog = QDialog()
        QTimer.singleShot(0, lambda: (settle(), dialog.accept()))
        dialog.exec()
        return str(tmp_path / f"{name}.nii.gz"), ""

    monkeypatch.setattr(QFileDialog, "getSaveFileName", ask)
    dock.segment.masks.save_button.click()
    settle(lambda: not Job.running and dock.session.keeper.work is not arriving)
    np.testing.assert_array_equal(read_scan(tmp_path / "a-mask.nii.gz").array, arriving.mask)


def test_no_case_arrives_under_a_mask_that_is_being_read(
    dock, viewer, arriving, tmp_path, monkeypatch
):
    loading, read_mask = set(Job.running), reader.read_mask

    def slowly(*values):
        while loading & Job.running:
            time.sleep(0.01)
        return read_mask(*values)

    monkeypatch.setattr(reader, "read_mask", slowly)
    path = builders.nifti(tmp_path / "old.nii", (body() > 100).astype("u1"), builders.AXIAL)
    reader.open_path(dock.session, path, as_mask=True)
    settle(lambda: not Job.running and dock.session.keeper.work is not arriving)
    assert [layer.name for layer in viewer.layers] == ["b", "b mask"]


def test_a_first_stroke_in_a_second_mask_stays_on_its_own_case(dock, viewer, scans):
    dock.review.intake.add(scans)
    settle()
    viewer._new_labels()
    layer, project = viewer.layers[-1], dock.session.keeper.project
    with layer.block_history():
        layer.paint((5, 50, 80), 1)
        dock.review.skip()
        settle()
    assert [layer.name for layer in viewer.layers] == ["b", "b mask"]
    saved(dock.session.keeper)
    assert [case.name for case in project.cases if case.state == "edited"] == ["a"]


def test_a_stroke_that_is_under_way_stays_on_its_own_case(dock, viewer, scans):
    dock.review.intake.add(scans)
    settle()
    layer, first = viewer.layers[1], dock.session.keeper.work
    with layer.block_history():
        layer.paint((5, 50, 80), 1)
        dock.review.skip()
        settle()
        layer.paint((5, 50, 70), 1)
    assert first.edited.any()
    assert not dock.session.keeper.work.edited.any()
    np.testing.assert_array_equal(viewer.layers[1].data, viewer.layers[0].data > 100)


def test_a_case_that_is_left_is_freed_with_no_garbage_collection(dock, viewer, scans):
    dock.review.intake.add(scans)
    settle()
    work = dock.session.keeper.work
    held = [weakref.ref(x) for x in (work.scan.array, work.mask, work.state)]
    work.accept()
    del work
    gc.disable()
    try:
        dock.review.skip()
        saved(dock.session.keeper)
        assert [x() is None for x in held] == [True] * 3
    finally:
        gc.enable()


def test_other_scans_make_way_unless_a_layer_would_be_lost(dock, viewer, scans, tmp_path):
    open_body(viewer, tmp_path, name="looked at")
    segment(dock)
    open_body(viewer, tmp_path, name="computed", array=body()[:, ::-1])
    viewer._new_labels()
    viewer.layers[-1].data[5, 5, 5] = 1
    dock.review.intake.add(scans)
    settle()
    assert [layer.name for layer in viewer.layers] == [
        "computed",
        "computed - Labels",
        "a",
        "a mask",
    ]


def test_a_picture_beside_a_larger_scan_fills_the_canvas(dock, viewer, tmp_path):
    tiny.save_picture(tmp_path / "disc.png", tiny.disc(0, (20, 30))[0])
    viewer.open(tmp_path / "disc.png", plugin=PLUGIN)
    viewer.reset_view()
    camera = viewer.scene.camera
    alone = (*camera.center, camera.zoom)
    open_body(viewer, tmp_path)
    viewer.layers.selection.active = viewer.layers["disc"]
    assert (*camera.center, camera.zoom) == pytest.approx(alone)


@pytest.mark.parametrize("is_corrected", [False, True])
def test_the_sample_makes_way_unless_it_was_worked_on(dock, viewer, tmp_path, is_corrected):
    viewer.open_sample(PLUGIN, "abdomen")
    layer = segment(dock).layer
    if is_corrected:
        layer.paint((5, 5), 1)
    counts = []  # napari warns if a picture in pixels is ever beside it
    viewer.layers.events.inserted.connect(lambda _: counts.append(len(viewer.layers)))
    open_body(viewer, tmp_path)
    settle()
    assert counts == [len(viewer.layers)] == [1 + 2 * is_corrected]


@pytest.mark.parametrize("answer", [NEW_TASK, "Use tiny", None])
def test_scans_that_no_model_knows_are_asked_about(dock, scans, answers, monkeypatch, answer):
    monkeypatch.setattr(Segmentation, "is_unfamiliar", True)
    answers.append(answer)
    dock.review.intake.add(scans)
    saved(dock.session.keeper)
    cases = dock.review.worklist.model.cases.values()
    expected = {NEW_TASK: ["new"] * 2, "Use tiny": ["segmented"] * 2, None: []}
    assert [case.state for case in cases] == expected[answer]
    assert ("Draw this case" in dock.review.status.text()) == (answer == NEW_TASK)
    assert not dock.review.intake.segment_button.isEnabled()
