import dask.array
import numpy as np
import pytest
from napari.layers._source import layer_source

from napari_transgunet.gui.dock import Dock
from napari_transgunet.models import loading
from napari_transgunet.models.fit import best_fit
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny
from tests.gui.helpers import (
    FLIPPED,
    SAGITTAL,
    body,
    letters,
    open_body,
    segment,
    settle,
    value_at,
)
from tests.scans import builders


def names(viewer):
    return [layer.name for layer in viewer.layers]


def begin(dock, model, viewer):
    """Start a run that stops after the slice in view."""
    settle()
    model.engine.hold_after(1)
    dock.segment.button.click()
    settle(lambda: names(viewer)[-1].startswith("segmenting"))


@pytest.mark.parametrize("order", [FLIPPED, SAGITTAL])
def test_ten_clicks_give_one_mask_on_the_right_voxels(dock, viewer, tmp_path, order):
    image = open_body(viewer, tmp_path, order)
    for _ in range(10):
        dock.segment.button.click()
    settle()
    mask = segment(dock)
    assert names(viewer) == ["body", "body mask"]
    np.testing.assert_array_equal(mask.layer.data, image.data > 100)
    assert "label 1" in dock.segment.masks.legend.text()


@pytest.mark.parametrize("plane", [0, 1, 2])
def test_this_slice_is_the_one_in_view_in_any_plane(dock, viewer, tmp_path, plane):
    image = open_body(viewer, tmp_path, FLIPPED)
    viewer.dims.order = (plane, *(axis for axis in range(3) if axis != plane))
    viewer.dims.set_current_step(plane, 8)
    dock.segment.this_slice.click()
    expected = (image.data > 100) & (np.indices(image.data.shape)[plane] == 8)
    assert expected.any()
    np.testing.assert_array_equal(segment(dock).layer.data, expected)


def test_the_slice_in_view_comes_first_and_cancel_leaves_nothing(dock, viewer, model, tmp_path):
    open_body(viewer, tmp_path, FLIPPED)
    viewer.dims.set_current_step(0, 2)
    begin(dock, model, viewer)
    assert np.flatnonzero(viewer.layers[-1].data.any((1, 2))).tolist() == [2]
    dock.segment.busy.cancel_button.click()
    model.engine.open()
    settle()
    assert names(viewer) == ["body"]
    assert dock.session.case.result is None
    assert dock.segment.button.isEnabled()


@pytest.mark.parametrize("how", ["segment", "worklist"])
def test_a_first_mask_is_brought_into_view(dock, viewer, tmp_path, how):
    array = body()
    array[2:] = array[0, 16:] = 10
    if how == "segment":
        open_body(viewer, tmp_path, FLIPPED, array=array)
        segment(dock)
    else:
        builders.nifti(tmp_path / "body.nii", array)
        dock.review.intake.add(tmp_path)
        settle()
    assert np.count_nonzero(viewer.layers[-1].data[viewer.dims.current_step[0]]) == 16 * 24


def test_a_failure_is_a_sentence_and_leaves_the_mask(dock, viewer, model, tmp_path, notices):
    open_body(viewer, tmp_path)
    before = segment(dock).array.copy()
    model.engine.error = MemoryError()
    begin(dock, model, viewer)
    model.engine.open()
    settle()
    assert notices == [dock.segment.problem.text()]
    assert "memory" in notices[0]
    assert names(viewer) == ["body", "body mask"]
    np.testing.assert_array_equal(dock.session.case.mask.array, before)


@pytest.mark.parametrize(
    ("deleted", "left"), [(0, ["body mask"]), (1, ["x", "x mask"]), (2, ["x", "body mask"])]
)
def test_layers_can_be_renamed_and_deleted_mid_run(dock, viewer, model, tmp_path, deleted, left):
    image = open_body(viewer, tmp_path)
    segment(dock)
    begin(dock, model, viewer)
    image.name = "x"
    del viewer.layers[deleted]
    model.engine.open()
    settle()
    assert names(viewer) == left
    np.testing.assert_array_equal(viewer.layers[-1].data, image.data > 100)


def test_a_run_lands_on_its_own_scan_when_another_is_opened(dock, viewer, model, tmp_path):
    first = open_body(viewer, tmp_path)
    begin(dock, model, viewer)
    other = open_body(viewer, tmp_path, name="other", array=body()[:, ::-1])
    model.engine.open()
    settle()
    assert dock.session.image is other
    assert [layer.name for layer in viewer.layers if layer.visible] == ["other"]
    viewer.layers.selection.active = viewer.layers["body mask"]
    assert [layer.name for layer in viewer.layers if layer.visible] == ["body", "body mask"]
    np.testing.assert_array_equal(viewer.layers["body mask"].data, first.data > 100)


def test_corrections_outlast_the_dock(dock, viewer, tmp_path, qtbot):
    open_body(viewer, tmp_path)
    layer = segment(dock).layer
    layer.paint((5, 15, 20), 0)
    corrected = layer.data.copy()
    dock.wires.close()
    qtbot.addWidget(again := Dock(viewer))
    assert segment(again).layer is layer
    np.testing.assert_array_equal(layer.data, corrected)
    assert "corrections were kept" in again.segment.status.text()
    again.wires.close()


def test_the_mask_of_a_closed_scan_is_not_shown_on_the_next(dock, viewer, tmp_path):
    first = open_body(viewer, tmp_path)
    layer = segment(dock).layer
    viewer.layers.remove(first)
    open_body(viewer, tmp_path, name="other")
    assert layer in viewer.layers
    assert not layer.visible


@pytest.mark.parametrize(
    "pixels",
    [np.full((9, 7), np.nan), np.zeros((3, 9, 3)), np.ones((1, 1)), np.eye(8, dtype=bool)],
    ids=["nan", "constant", "one pixel", "boolean"],
)
def test_odd_images_get_a_mask_of_their_shape(dock, viewer, pixels):
    viewer.add_image(pixels, rgb=False, contrast_limits=(0, 1))
    assert segment(dock).layer.data.shape == pixels.shape


def test_with_no_scan_it_says_what_to_do(dock, notices):
    dock.segment.button.click()
    assert notices == ["No scan is open; drop a file or a DICOM folder on the viewer."]


def rgba(grey):
    return np.stack([grey, grey, grey, np.full_like(grey, 255)], -1).astype(np.uint8)


def holed(grey):
    values = grey.astype(np.float32)
    values[40:50, 60:70], values[55, 5] = np.nan, -np.inf
    return values


FOREIGN = {
    "float": lambda: (holed(body()[0]), {"contrast_limits": (0, 255)}),
    "dask": lambda: (dask.array.from_array(body(), (1, 64, 96)), {"scale": (3, -1, 2)}),
    "multiscale": lambda: ([body()[0], body()[0, ::2, ::2]], {"translate": (7, -9)}),
    "rgba": lambda: (rgba(body()[0]), {"rotate": 30, "scale": (1, 2)}),
    "affine": lambda: (body()[0], {"affine": [[1, 0.3, 5], [-0.2, 2, 8], [0, 0, 1]]}),
    "4d": lambda: (np.stack([body()[:, ::-1], body(), body()[..., ::-1]]), {"scale": (5, 2, 1, 1)}),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_any_image_layer_gets_a_mask_that_overlays_it(dock, viewer, kind):
    data, options = FOREIGN[kind]()
    image = viewer.add_image(data, **options)
    layer = segment(dock).layer
    lead = (1,) * (kind == "4d")
    shape = layer.data.shape[len(lead) :]
    assert layer.data[lead].any()
    assert np.count_nonzero(layer.data) == np.count_nonzero(layer.data[lead])
    for index in np.random.default_rng(0).integers(0, shape, (150, len(shape))):
        world = image.data_to_world((*lead, *index))
        assert value_at(layer, world) == (value_at(image, world).min() > 100)
    assert "orientation is unknown" in dock.segment.notes.text()


def test_a_huge_multiscale_image_is_segmented_at_a_coarser_level(dock, viewer, monkeypatch):
    monkeypatch.setattr("napari_transgunet.gui.foreign._MOST_PIXELS", 64 * 96)
    image = viewer.add_image([body()[0].repeat(4, 0).repeat(4, 1), body()[0]], scale=(1, 2))
    layer = segment(dock).layer
    assert layer.data.shape == (64, 96)
    np.testing.assert_allclose(
        layer.data_to_world((63.5, 95.5)), image.data_to_world((255.5, 383.5))
    )


def test_each_time_point_keeps_its_mask_in_one_layer(dock, viewer):
    image = viewer.add_image(np.stack([body(), body()[:, ::-1]]))
    for time in (0, 1):
        viewer.dims.set_current_step(0, time)
        layer = segment(dock).layer
    np.testing.assert_array_equal(layer.data, image.data > 100)
    assert len(viewer.layers) == 2


@pytest.mark.parametrize(
    ("stored", "shown", "sides"),
    [
        (body(), body().transpose(0, 2, 1)[:, ::-1], "LRAP"),
        (body(), body() + 1, ""),
        (np.maximum(body(), body()[..., ::-1]),) * 2 + ("",),
    ],
    ids=["turned", "altered", "symmetric"],
)
def test_geometry_is_recovered_only_where_voxels_prove_it(
    dock, viewer, tmp_path, stored, shown, sides
):
    with layer_source(path=str(builders.nifti(tmp_path / "body.nii", stored))):
        image = viewer.add_image(shown)
    np.testing.assert_array_equal(segment(dock).layer.data, image.data > 100)
    assert letters(viewer) == sides
    assert dock.session.case.scan.geometry.is_placed == bool(sides)
    assert ("orientation is unknown" in dock.segment.notes.text()) != bool(sides)


def test_outline_and_fill_can_both_be_on(dock, viewer, tmp_path):
    open_body(viewer, tmp_path)
    layer, panel = segment(dock).layer, dock.segment.masks
    layer.mode = "paint"
    panel.outline.click()
    outline = viewer.layers["outline"]
    assert (layer.contour, outline.contour, outline.data is layer.data) == (0, 1, True)
    assert (viewer.layers.selection.active, layer.mode) == (layer, "paint")
    panel.fill.click()
    assert (layer.contour, names(viewer)) == (1, ["body", "body mask"])
    with pytest.warns(UserWarning, match="Contours are not displayed"):
        viewer.dims.ndisplay = 3
    assert layer.contour == 0


def test_window_presets_are_offered_for_ct(dock, viewer, tmp_path):
    image = open_body(viewer, tmp_path, array=np.where(body() > 100, 40, -1000).astype(np.int16))
    settle()
    menu = dock.segment.scan.windows.menu
    assert (menu.currentText(), image.contrast_limits) == ("soft tissue", [-160, 240])
    menu.setCurrentText("lung")
    menu.activated.emit(menu.currentIndex())
    assert image.contrast_limits == [-1350, 150]
    image.contrast_limits = (0, 1)
    assert menu.currentIndex() == -1


def test_a_download_waits_for_the_click(dock, viewer, model, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "needs_download", lambda key: True)
    open_body(viewer, tmp_path)
    settle()
    assert model.engine.calls == 0
    assert "download" in dock.segment.picker.download.text()
    assert segment(dock).array.any()


def test_a_folder_that_is_no_model_is_refused(dock, tmp_path, notices):
    dock.segment.picker.add_folder(tmp_path)
    assert "choose a model folder" in notices[0]
    assert dock.segment.picker.key == "tiny"


def test_the_model_is_suggested_by_modality_then_colour():
    cards = {
        "body": tiny.card(modalities=("CT",), preprocessing={"colour": False, "plane": "axial"}),
        "echo": tiny.card(modalities=("US",), preprocessing={"colour": False}),
        "scope": tiny.card(modalities=("ES",)),
    }
    grey, flat = body()[0], Geometry.unplaced((64, 96))
    red = np.stack([grey, 0 * grey, 0 * grey], -1)
    scans = [Scan(grey, flat, modality="CT"), Scan(red, flat, modality="US"), Scan(red, flat)]
    assert [best_fit(scan, cards) for scan in scans] == ["body", "echo", "scope"]
