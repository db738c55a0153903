import numpy as np
import pytest

from napari_transgunet import ClickEditor, InputError
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan


def wandering(axis=0):
    """A bright rod on slices 3 to 15 that swings from side to side."""
    slices, rows, columns = np.indices((20, 80, 96))
    inside = np.hypot(rows - 40, columns - 48 - 9 * np.sin(slices * np.pi / 4)) < 16
    truth = inside & (slices >= 3) & (slices <= 15)
    array = np.moveaxis(np.random.default_rng(0).normal(100, 12, truth.shape) + 90 * truth, 0, axis)
    return Scan(array, Geometry.unplaced(array.shape)), truth


@pytest.mark.parametrize("axis", [0, 2])
def test_carrying_follows_the_image_and_ends_with_the_structure(axis):
    scan, truth = wandering(axis)
    editor = ClickEditor(scan, axis=axis)
    labels = np.moveaxis(editor.labels, axis, 0)
    labels[8], labels[10, :4, :4] = truth[8], 1
    editor.carry(8)
    assert labels[10, :4, :4].all()
    assert dice(labels > 0, truth) > 0.95
    assert np.flatnonzero(labels.any((1, 2))).tolist() == list(range(3, 16))
    editor.undo()
    editor.carry(8, stops=[6, 12])
    assert np.flatnonzero(labels.any((1, 2))).tolist() == list(range(7, 12))


def test_filling_follows_the_image_and_leaves_drawn_slices_alone():
    scan, truth = wandering()
    drawn = [0, 4, 8, 12, 16]
    editor = ClickEditor(scan)
    editor.labels[drawn] = truth[drawn]
    editor.fill_between(drawn=drawn)
    np.testing.assert_array_equal(editor.labels[drawn], truth[drawn])
    assert dice(editor.labels > 0, truth) > 0.95
    with pytest.raises(InputError, match="gap"):
        editor.fill_between()
