import numpy as np
import pytest

from napari_transgunet import InputError
from napari_transgunet.projects.labelling import LabelsDiffer
from napari_transgunet.scans.orientation import View
from tests.projects.making import SHAPE, card, paint, result, stored


def test_segmenting_again_spares_strokes_erasures_and_accepted_slices(project, work):
    work.take(result(work, 1))
    paint(work, (0, 0, 0), 0)
    paint(work, (0, 0, 1), 2)
    work.accept(3)
    before = work.mask.copy()
    assert work.take(result(work, 0)) == 31
    assert work.mask.sum() == 32
    work.take(result(work, 1))
    assert work.mask[0, 0, 0] == 0
    work.undo()
    work.undo()
    assert np.array_equal(work.mask, before)
    work.take(result(work, 2), overwrite=True)
    assert (work.mask == 2).all()
    assert not work.known().any()
    work.undo()
    assert np.array_equal(stored(project, work.id).mask, before)
    assert stored(project, work.id).known()[3]


def test_one_accepted_label_is_closed_and_the_other_open(work):
    paint(work, (1, 0, 0), 1)
    work.accept(1, ids=[1])
    work.take(result(work, [1, 1, 2, 2, 0]))
    assert work.mask[1, :2].tolist() == [[1, 0, 2, 2, 0], [0, 0, 2, 2, 0]]
    assert work.known([0, 1, 2])[1].tolist() == [False, True, False]
    work.accept(1, ids=[2])
    assert work.stamp(1).by == "first reader"


def test_correcting_an_accepted_slice_reopens_it_but_not_to_models(project, work):
    work.accept()
    assert project.case(work.id).state == "accepted"
    paint(work, (2, 0, 0), 1)
    assert project.case(work.id).state == "edited"
    assert work.known([1, 2]).tolist() == [[True, True]] * 2 + [[False, True], [True, True]]
    work.take(result(work, 1))
    assert work.mask.sum() == 1
    work.undo()
    work.undo()
    assert project.case(work.id).state == "accepted"
    work.take_back()
    assert project.case(work.id).summary.accepted_at is None
    work.take(result(work, 1))
    assert work.mask.all()


def test_a_label_added_later_is_not_truth_and_stays_out_of_accepted_slices(project, work):
    work.accept(0)
    model = card("bones", bone=1)
    assert project.adopt_labels(model.labels, model.name) == {1: 3}
    work.take(result(work, 1, model))
    assert work.mask[:, 0, 0].tolist() == [0, 3, 3, 3]
    assert not work.known([3]).any()


def test_another_models_ids_are_never_taken_for_ours(project, work):
    work.take(result(work, [1, 2, 0, 0, 0]))
    with pytest.raises(LabelsDiffer, match="polyp"):
        work.take(result(work, 1, card("polyps", polyp=1)))
    project.change_label(2, name="Milz")
    work.take(result(work, [0, 0, 0, 0, 1], card("spleens", Spleen=1)))
    assert work.mask[0, 0].tolist() == work.original[0, 0].tolist() == [1, 0, 0, 0, 2]
    assert [model.name for model in project.case(work.id).summary.models] == ["organs", "spleens"]
    assert project.adopt_labels(card(hepar=7).labels, "latin", same={7: 1}) == {7: 1}


def test_labels_without_names_belong_to_their_own_model(empty):
    assert empty.ids_for(card("one", **{"label 1": 1})) == {1: 1}
    assert empty.ids_for(card("one", **{"label 1": 1})) == {1: 1}
    with pytest.raises(LabelsDiffer):
        empty.ids_for(card("other", **{"label 1": 1}))


def test_another_scans_result_is_refused(project, work):
    with pytest.raises(InputError, match="another scan"):
        work.take(result(project.open(project.cases[1].id), 1))


@pytest.mark.parametrize("fields", [{"name": "LIVER"}, {"name": " "}, {"colour": "red"}])
def test_a_bad_label_is_refused(project, fields):
    with pytest.raises(InputError):
        project.change_label(2, **fields)
    assert project.label(2).name == "spleen"


def test_a_locked_label_neither_gains_nor_loses(project, work):
    paint(work, (0, 0, 0), 1)
    project.change_label(1, locked=True)
    assert paint(work, (0, 0), 9)
    assert work.mask[0, 0].tolist() == [1, 9, 9, 9, 9]
    assert project.label(9).name == "label 9"
    work.take(result(work, 1), overwrite=True)
    assert (work.mask == 1).sum() == 1


@pytest.mark.parametrize("where", [np.s_[1:2, 0:1, 2:], tuple(np.array([[1, 1], [0, 0], [3, 3]]))])
def test_a_stroke_in_a_turned_view_lands_on_its_voxel(project, work, where):
    view = View(SHAPE, (2, 0, 1), (0, 2))
    view.apply(work.mask)[1, 0, 3] = 2
    work.painted(where, view)
    assert np.argwhere(stored(project, work.id).mask).tolist() == [[0, 2, 3]]


def test_slices_are_accepted_in_one_plane(project, work):
    work.accept(range(1, 3), axis=2)
    work.take(result(work, 1))
    assert work.mask[0, 0].tolist() == [1, 0, 0, 1, 1]
    with pytest.raises(InputError, match="another plane"):
        work.accept(0, axis=0)
    with pytest.raises(InputError, match="no slice 5"):
        work.accept(5, axis=2)
    again = stored(project, work.id)
    assert (again.axis, np.flatnonzero(again.known()).tolist()) == (2, [1, 2])


def test_unseen_slices_are_remembered(project, work):
    for index in (0, 1, 2, 5):
        work.show(index, axis=1)
    work.show(0)
    assert stored(project, work.id).unseen == [3, 4]


def test_tools_and_going_back_to_the_original(work):
    work.take(result(work, 1), slice=1)
    assert work.mask.any((1, 2)).tolist() == [False, True, False, False]
    assert work.state.summary.awaits_model
    work.edit(np.full((1, 1, 2), 2), np.s_[1:2, 3:4, 0:2])
    assert work.propose(np.zeros(SHAPE, bool)) == 2
    assert work.sizes()[2].voxels == np.count_nonzero(work.edited) == 2
    work.revert(1)
    assert np.array_equal(work.mask, work.original)
    assert not work.edited.any()
    assert list(work.sizes()) == [1]
    with pytest.raises(InputError, match="1 to 255"):
        work.edit(np.full(SHAPE, 256))
