import numpy as np
import pytest

from napari_transgunet.gui.mask_layer import Proposal
from napari_transgunet.scans.labels import Label, Mask
from tests.gui.helpers import SAGITTAL, open_body

LIVER, POLYP = Label(1, "liver", "#ff0000"), Label(1, "polyp", "#00ff00")


@pytest.fixture
def mask(viewer, session, tmp_path):
    open_body(viewer, tmp_path, SAGITTAL)
    return session.add_mask(session.case, [LIVER])


def everywhere(mask, id=1, label=LIVER):
    return Proposal(Mask(np.full(mask.array.shape, id, np.uint8), (label,)), mask.grid)


def test_painting_and_erasing_outlast_models_that_agree_and_disagree(mask):
    mask.accept(everywhere(mask))
    mask.layer.paint((5, 20, 20), 0)
    mask.layer.paint((5, 40, 40), 3)
    edited, before = mask.edited, mask.array.copy()
    np.testing.assert_array_equal(edited, before != 1)
    for id in (0, 1):
        mask.accept(everywhere(mask, id))
        np.testing.assert_array_equal(mask.array, np.where(edited, before, id))


def test_a_run_is_one_undo_step_and_undoing_it_is_not_an_edit(mask):
    mask.layer.paint((5, 20, 20), 2)
    before, edited = mask.array.copy(), mask.edited
    mask.accept(everywhere(mask))
    mask.layer.undo()
    np.testing.assert_array_equal(mask.array, before)
    np.testing.assert_array_equal(mask.edited, edited)
    mask.layer.redo()
    np.testing.assert_array_equal(mask.edited, edited)


def test_a_stroke_is_protected_until_it_is_undone_and_each_step_is_announced(mask):
    heard = []
    mask.changed.connect(lambda: heard.append(bool(mask.edited.any())))
    mask.layer.paint((5, 20, 20), 2)
    mask.layer.paint((5, 20, 20), 3)
    for step in ("undo", "undo", "undo", "redo"):
        getattr(mask.layer, step)()
    assert heard == [True, True, True, False, True]


def test_changes_by_a_script_or_after_the_plan_are_kept(mask):
    proposal = everywhere(mask)
    plan = mask.plan(proposal)
    mask.layer.data[0, 0, 0] = 7
    mask.accept(proposal, plan)
    plan = mask.plan(proposal := everywhere(mask, 0))
    mask.edit(([3], [2], [1]), 5)
    mask.accept(proposal, plan)
    assert (mask.layer.data[0, 0, 0], mask.array[3, 2, 1]) == (7, 5)
    assert np.count_nonzero(mask.array) == 2


def test_voxels_that_a_hook_protects_are_kept(mask):
    protected = np.zeros(mask.array.shape, bool)
    mask.protected = lambda: protected
    plan = mask.plan(proposal := everywhere(mask))
    protected[4] = True
    mask.accept(proposal, plan)
    np.testing.assert_array_equal(mask.array, ~protected)


def test_another_models_label_never_renames_a_correction(mask):
    mask.edit(([0, 1], [0, 0], [0, 0]), [1, 2])
    mask.accept(everywhere(mask, label=POLYP))
    assert {label.id: label.name for label in mask.labels} == {1: "liver", 3: "polyp"}
    assert mask.array[:3, 0, 0].tolist() == [1, 2, 3]


def test_a_hidden_mask_takes_a_run(mask, viewer):
    mask.layer.visible = False
    viewer.dims.order = (1, 0, 2)
    mask.accept(everywhere(mask))
    assert mask.array.all()


def test_the_mask_moves_with_its_image_and_only_with_it(mask, session):
    session.image.translate = (4, 5, 6)
    mask.layer.scale = (9, 9, 9)
    np.testing.assert_allclose(mask.layer.extent.world, session.image.extent.world)
