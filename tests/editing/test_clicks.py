import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_transgunet import ClickEditor, InputError
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan


def discs(shape=(120, 200), centres=((60, 45), (55, 150)), radius=22):
    """A noisy picture, and each bright disc's mask."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    masks = [np.hypot(rows - row, columns - column) < radius for row, column in centres]
    noise = np.random.default_rng(0).uniform(20, 70, shape)
    return picture((noise + 110 * sum(masks)).astype(np.uint8)), *masks


def picture(array):
    return Scan(array, Geometry.unplaced(array.shape[:2]))


def test_a_click_adds_its_own_structure_and_a_negative_one_removes_it():
    scan, first, second = discs()
    editor = ClickEditor(scan)
    editor.click((60, 45), label=3)
    assert dice(editor.labels == 3, first) > 0.93
    assert not editor.labels[:, 100:].any()
    once = editor.labels.copy()
    editor.click((55, 150), label=3)
    assert dice(editor.labels == 3, first | second) > 0.93
    np.testing.assert_array_equal(editor.labels[:, :100], once[:, :100])
    editor.click((55, 150), label=3, positive=False)
    np.testing.assert_array_equal(editor.labels, once)
    editor.click((50, 155), label=3)  # The negative click is forgotten.
    assert dice(editor.labels == 3, first | second) > 0.93
    assert [editor.undo() for _ in range(5)] == [True] * 4 + [False]
    assert not editor.labels.any()


def test_a_wrong_mask_is_mended_from_both_sides():
    scan, first, _ = discs()
    given = first.copy()
    given[60:], given[20:45, 35:55] = False, True
    editor = ClickEditor(scan, given)
    editor.click((72, 45))
    editor.click((27, 45), positive=False)
    assert dice(editor.labels > 0, first) > 0.93
    assert not given[60:].any()


def test_boxes_and_scribbles():
    scan, first, second = discs()
    editor = ClickEditor(scan)
    editor.box((85, 20), (35, 70))
    editor.scribble([(55, 140), (50, 160)], label=2)
    assert min(dice(editor.labels == 1, first), dice(editor.labels == 2, second)) > 0.93
    editor.box((0, 0), (60, 199), positive=False)
    assert not (editor.labels[:61] == 1).any()
    assert (editor.labels[61:] == 1).any()
    assert dice(editor.labels == 2, second) > 0.93


def test_another_label_gives_way_only_where_it_is_clicked():
    scan, first, _ = discs()
    labels = first * (np.arange(200) < 38) * np.uint8(2)
    editor = ClickEditor(scan, labels)
    editor.click((60, 52))
    np.testing.assert_array_equal(editor.labels == 2, labels == 2)
    editor.click((60, 30))
    assert (editor.labels == 2).sum() < 0.2 * (labels == 2).sum()


@settings(max_examples=40)
@given(st.data())
def test_any_click_ends_as_asked_goes_one_way_and_spares_what_is_protected(data):
    shape = data.draw(st.sampled_from([(1, 1), (3, 90), (40, 33), (5, 31, 47), (700, 900)]))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    array = rng.normal(size=shape) * data.draw(st.sampled_from([0, 1e-6, 1e6]))
    array.flat[0] = np.nan
    coarse = rng.integers(0, 3, [-(-side // 9) for side in shape])
    labels = np.kron(coarse, np.ones([9] * len(shape), int))[tuple(map(slice, shape))]
    index = tuple(data.draw(st.integers(0, side - 1)) for side in shape)
    protected = rng.random(shape) < 0.1
    protected[index] = False
    axis, positive = data.draw(st.integers(0, 2 * (len(shape) - 2))), data.draw(st.booleans())
    scan = Scan(array, Geometry.unplaced(shape))
    editor = ClickEditor(scan, labels, protected=protected, axis=axis)
    editor.click(index, 1, positive)
    changed = editor.labels != labels
    assert (editor.labels[index] == 1) == positive
    assert not changed[protected].any()
    assert ((editor.labels == 1) == positive)[changed].all()
    if scan.is_volume:
        assert not np.delete(changed, index[axis], axis).any()
    editor.undo()
    np.testing.assert_array_equal(editor.labels, labels)


@pytest.mark.parametrize("radius", [6, 400])
def test_structures_of_any_size_in_a_large_picture(radius):
    scan, disc = discs((1500, 1100), [(800, 500)], radius)
    editor = ClickEditor(scan)
    editor.click((800, 500))
    assert dice(editor.labels > 0, disc) > 0.85


def test_soft_tissue_is_found_beside_air_and_bone():
    _, disc, _ = discs()
    array = 40 + 45 * disc + np.random.default_rng(0).normal(0, 8, disc.shape)
    array[:, :18], array[88:] = -1000, 900
    editor = ClickEditor(picture(array.astype(np.int16)))
    editor.click((60, 45))
    assert dice(editor.labels > 0, disc) > 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda scan: ClickEditor(scan).click((-1, 5)), "not inside"),
        (lambda scan: ClickEditor(scan).click((1, 5, 5)), "2 indices"),
        (lambda scan: ClickEditor(scan).click((np.nan, 5)), "not inside"),
        (lambda scan: ClickEditor(scan).click((1, 5), label=0), "no label 0"),
        (lambda scan: ClickEditor(scan, np.zeros((3, 3))), "shape"),
        (lambda scan: ClickEditor(scan, np.full((120, 200), 300)), "0 to 255"),
        (lambda scan: ClickEditor(scan).carry(0), "draw it here"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(discs()[0])
