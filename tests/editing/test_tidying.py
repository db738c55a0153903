import numpy as np
import pytest
from scipy import ndimage

from napari_transgunet import ClickEditor
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan

SHAPE, SPACING = (9, 30, 40), (3.0, 1.0, 0.5)


@pytest.fixture
def editor():
    labels = np.zeros(SHAPE, np.uint8)
    labels[2:7, 8:22, 10:30], labels[0:2, 0:2, 0:2], labels[4, 8:22, 30:34] = 1, 1, 2
    return ClickEditor(Scan(np.zeros(SHAPE), Geometry.unplaced(SHAPE, SPACING)), labels)


def test_pieces(editor):
    before = editor.labels.copy()
    editor.keep_largest()
    assert np.argwhere(editor.labels != before).max(0).tolist() == [1, 1, 1]
    editor.undo()
    editor.keep_largest(slice=0)
    np.testing.assert_array_equal(editor.labels, before)
    editor.remove_piece((3, 10, 12))
    assert np.bincount(editor.labels.ravel()).tolist()[1:] == [8, 56]


def test_holes_are_filled_but_not_those_that_hold_another_label(editor):
    whole = editor.labels.copy()
    editor.labels[2:7, 12:14, 14:16] = 0
    editor.labels[3, 18, 20] = whole[3, 18, 20] = 2
    editor.fill_holes()
    np.testing.assert_array_equal(editor.labels, whole)


def test_smoothing_takes_off_a_spike_and_keeps_thick_slices(editor):
    editor.labels[3, 22:28, 20] = 1
    editor.smooth()
    assert not editor.labels[3, 23:].any()
    assert (editor.labels[2:7, 10:20, 13:27] == 1).all()


def test_smoothing_keeps_a_slice_that_was_drawn_alone():
    editor = ClickEditor(Scan(np.zeros(SHAPE), Geometry.unplaced(SHAPE)))
    editor.labels[4, 5:25, 5:25] = 1
    editor.smooth()
    assert editor.labels.sum() == editor.labels[4].sum() > 380


@pytest.mark.parametrize("distance", [0.5, 3, 4.2, -1, -3])
def test_growing_and_shrinking_go_by_millimetres(editor, distance):
    before = editor.labels.copy()
    editor.grow(distance)
    away = ndimage.distance_transform_edt((before == 1) ^ (distance > 0), sampling=SPACING)
    expected = (away <= distance) & (before != 2) if distance > 0 else away > -distance
    np.testing.assert_array_equal(editor.labels == 1, expected)
    np.testing.assert_array_equal(editor.labels == 2, before == 2)


def test_a_label_that_is_absent_changes_nothing(editor):
    before = editor.labels.copy()
    for tool in (editor.keep_largest, editor.fill_holes, editor.smooth):
        tool(7), tool(7, 3)
    editor.grow(2, 7)
    np.testing.assert_array_equal(editor.labels, before)
