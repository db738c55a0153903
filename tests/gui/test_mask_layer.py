import numpy as np
import pytest

from napari_transgunet.scans.labels import Label
from tests import tiny
from tests.gui.helpers import PLUGIN, SAGITTAL, body, open_body, segment
from tests.scans import builders


@pytest.fixture
def mask(dock, viewer, tmp_path):
    open_body(viewer, tmp_path, SAGITTAL)
    return segment(dock)


@pytest.fixture
def work(mask):
    return mask.works[()]


def everywhere(mask, id=1):
    mask.works[()].propose(np.full(mask.array.shape, id, np.uint8))
    mask.sync()


def test_painting_and_erasing_outlast_models_that_agree_and_disagree(mask, work):
    everywhere(mask)
    mask.layer.paint((5, 20, 20), 0)
    mask.layer.fill((5, 20, 20), 2)
    mask.layer.paint_polygon([(5, 40, 40), (5, 50, 40), (5, 50, 60)], 3)
    edited, before = work.edited.copy(), mask.array.copy()
    np.testing.assert_array_equal(edited, before != 1)
    for id in (0, 1):
        everywhere(mask, id)
        np.testing.assert_array_equal(mask.array, np.where(edited, before, id))


def test_painting_a_voxel_with_the_label_that_it_has_protects_it(mask, work):
    everywhere(mask)
    mask.layer.paint((5, 20, 20), 1)
    everywhere(mask, 0)
    assert mask.layer.data[5, 20, 20] == 1
    np.testing.assert_array_equal(mask.array, work.edited)


def test_a_run_is_one_undo_step_and_undoing_it_is_not_an_edit(mask, work):
    mask.layer.paint((5, 20, 20), 2)
    before, edited = mask.array.copy(), work.edited.copy()
    everywhere(mask)
    mask.layer.undo()
    np.testing.assert_array_equal(mask.array, before)
    np.testing.assert_array_equal(work.edited, edited)
    mask.layer.redo()
    np.testing.assert_array_equal(work.edited, edited)


def test_a_stroke_is_protected_until_it_is_undone_and_each_step_is_announced(mask, work):
    heard = []
    mask.changed.connect(lambda: heard.append(bool(work.edited.any())))
    mask.layer.paint((5, 20, 20), 2)
    mask.layer.paint((5, 20, 20), 3)
    for step in ("undo", "undo", "redo"):
        getattr(mask.layer, step)()
    assert heard == [True, True, True, False, True]


def test_a_stroke_that_a_model_paints_over_before_it_ends_is_kept(mask, work):
    with mask.layer.block_history():
        mask.layer.paint((5, 15, 20), 2)
        mask.array[...] = 1
    assert mask.layer.data[5, 15, 20] == 2


def test_changes_by_a_script_are_kept(mask, work):
    mask.layer.data[0, 0, 0] = 7
    everywhere(mask)
    data = mask.layer.data.copy()
    data[1, 1, 1] = 5
    mask.layer.data = data
    mask.layer.data_setitem((np.array([2]), np.array([2]), np.array([2])), 4)
    everywhere(mask, 0)
    assert [mask.layer.data[n, n, n] for n in range(3)] == [7, 5, 4]
    assert np.count_nonzero(work.mask) == 3


def test_a_locked_label_resists_the_brush(mask, notices):
    before = mask.array.copy()
    mask.project.change_label(1, locked=True)
    mask.layer.paint((5, 15, 20), 0)
    np.testing.assert_array_equal(mask.array, before)
    assert "locked" in notices[0]


def test_another_models_label_never_renames_a_correction(dock, mask, model, answers):
    answers.append("Add to the project")
    mask.layer.paint((0, 60, 90), 2)
    mask.layer.paint((9, 60, 5), 1)
    model.card = tiny.card().model_copy(
        update={
            "labels": (Label(1, "polyp", "#00ff00"),),
            "preprocessing": model.card.preprocessing,
        }
    )
    assert segment(dock) is mask
    assert {x.id: x.name for x in mask.labels} == {1: "label 1", 2: "label 2", 3: "polyp"}
    assert mask.layer.data[[0, 9], 60, [90, 5]].tolist() == [2, 1]


def test_overwriting_is_on_request_and_for_one_run(dock, mask):
    drawn = mask.array.copy()
    mask.layer.paint((5, 15, 20), 0)
    corrected = segment(dock).array.copy()
    assert (corrected != drawn).any()
    dock.segment.overwrite.click()
    np.testing.assert_array_equal(segment(dock).array, drawn)
    assert not dock.segment.overwrite.isChecked()
    mask.layer.undo()
    np.testing.assert_array_equal(mask.array, corrected)


def test_a_hidden_mask_takes_a_run(mask, viewer):
    mask.layer.visible = False
    viewer.dims.order = (1, 0, 2)
    everywhere(mask)
    assert mask.layer.data.all()


def test_the_mask_moves_with_its_image_and_only_with_it(mask, session):
    session.image.translate = (4, 5, 6)
    mask.layer.scale = (9, 9, 9)
    np.testing.assert_allclose(mask.layer.extent.world, session.image.extent.world)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_polygon_lands_on_the_slice_in_view(dock, viewer, tmp_path, axis, by_hand):
    path = builders.nifti(tmp_path / "a.nii", np.zeros((9, 9, 9), "i2"), np.diag([0.7] * 3 + [1]))
    viewer.open(path, plugin=PLUGIN)[0].translate = (0.1, 0.1, 0.1)
    viewer._new_labels() if by_hand else segment(dock)
    layer = viewer.layers[-1]
    viewer.dims.order = (axis, *(other for other in range(3) if other != axis))
    for number in range(9):
        viewer.dims.set_current_step(axis, number)
        across = layer.world_to_data(viewer.dims.point)[axis]
        corners = np.insert([[1.0, 1.0], [1.0, 7.0], [7.0, 7.0]], axis, across, axis=1)
        layer.paint_polygon(corners, number + 1)
    np.testing.assert_array_equal(np.moveaxis(layer.data, axis, 0)[:, 2, 6], np.arange(1, 10))
    np.testing.assert_array_equal(dock.session.keeper.work.edited, dock.session.case.mask.array > 0)


def test_the_slider_stays_in_the_scan_when_a_longer_one_is_open(dock, viewer, tmp_path):
    open_body(viewer, tmp_path, name="long", array=body((20, 64, 96)))
    open_body(viewer, tmp_path)
    layer = segment(dock).layer
    viewer.dims.set_current_step(0, 15)
    assert viewer.dims.current_step[0] == 9
    layer.paint(layer.world_to_data(viewer.dims.point), 2)
    assert np.flatnonzero((layer.data == 2).any((1, 2))).tolist() == [9]


def test_going_back_to_a_scan_counts_only_the_slice_in_view_as_seen(dock, viewer, tmp_path):
    first = open_body(viewer, tmp_path)
    work = segment(dock).works[()]
    unseen = work.unseen
    open_body(viewer, tmp_path, SAGITTAL, "other", body()[::-1])
    viewer.dims.set_current_step(0, 1)
    viewer.layers.selection.active = first
    assert work.unseen == unseen
