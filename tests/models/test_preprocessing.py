import numpy as np
import pytest

from napari_transgunet.models.clean_up import CleanUp
from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import Preprocessing, Slicer
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny

BODY = Preprocessing(
    size=(32, 48), crop="body", intensity="percentiles", hounsfield_window=(-60, 240), colour=False
)


def frame(array, **fields):
    return Slicer(Scan(array, Geometry.unplaced(array.shape[:2]), **fields), BODY).frame(0)


def ct():
    array = np.full((100, 120), -1000, np.int16)
    array[20:80, 20:100] = -100
    array[30:70, 30:90] = np.random.default_rng(0).integers(0, 300, (40, 60))
    array[95, 10:110] = 300  # the couch
    return array


def test_ct_gives_one_frame_whether_or_not_it_was_clipped():
    assert np.array_equal(frame(ct()).pixels, frame(ct().clip(-125, 275)).pixels)


def test_a_rescaled_ct_is_named():
    def warnings(array):
        model = Model(tiny.card(preprocessing=BODY), tiny.Thresholder())
        return " ".join(model.begin(Scan(array, Geometry.unplaced(array.shape))).warnings)

    plain = np.where(ct() > 0, ct() // 5, ct())
    assert "Hounsfield" in warnings(plain + 1024)
    assert "Hounsfield" in warnings((plain + 1000) / 4000)
    assert warnings(plain) == warnings(ct().clip(0, 255)) == ""


def test_the_crop_holds_the_body_without_the_couch():
    rows, columns = frame(ct()).box
    assert 20 < rows.start < 30 < 70 < rows.stop < 80
    assert 20 < columns.start < 30 < 90 < columns.stop < 100


def test_mri_does_not_depend_on_its_scale_or_on_ringing_below_zero():
    mri = ct().clip(0) * 5.0
    mri[0, :50] = -70
    np.testing.assert_allclose(frame(mri).pixels, frame(mri / 1000).pixels, atol=1e-5)


@pytest.mark.parametrize(
    "array",
    [np.zeros((1, 1)), np.full((9, 9), 7.7), np.full((9, 9), np.nan), np.ones((4, 4, 3), np.uint8)],
)
def test_degenerate_pictures_give_a_black_frame(array):
    assert np.abs(frame(array).pixels).max() < 1e-4


def test_a_patient_keeps_one_spleen_and_every_lesion():
    stack = np.zeros((7, 20, 20), np.uint8)
    stack[1:5, 2:8, 2:8], stack[1:3, 12:16, 2:6], stack[1:3, 2:6, 12:16] = 1, 2, 2
    expected = stack.copy()
    stack[2:4, 12:18, 12:18] = 1
    CleanUp(single_piece=(1,)).apply(stack)
    assert np.array_equal(stack, expected)


def test_lobes_that_may_join_beyond_the_slice_stay():
    stack = np.zeros((1, 20, 20), np.uint8)
    stack[0, 2:10, 2:10] = stack[0, 2:6, 14:18] = 1
    expected = stack.copy()
    stack[0, 18, 18] = 1
    CleanUp(single_piece=(1,)).apply(stack)
    assert np.array_equal(stack, expected)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("areas", "kept"),
    [
        ([100, 100, 50, 14, 10, 8, 8, 15, 16, 15, 9], 6),  # runs on into a neighbour
        ([100, 100, 50, 14, 10, 11, 8, 9, 3, 4, 1], 11),  # tapers unevenly
        ([100, 100, 50, 18, 2, 17, 16, 9], 8),  # one slice was nearly missed
        ([100, 100, 9, 9, 40, 40, 9], 7),  # too wide to be a tail
        ([0, 0], 2),
    ],
)
def test_a_tail_that_swells_again_is_cut_at_its_neck(areas, kept, way):
    stack = (np.arange(100) < np.array(areas)[:, None]).astype(np.uint8).reshape(-1, 10, 10)
    CleanUp(tapering=(1,)).apply(stack[::way])
    assert stack.sum((1, 2)).tolist() == areas[:kept] + [0] * (len(areas) - kept)


@pytest.mark.parametrize("crop", ["none", "body", "picture"])
def test_a_large_photograph_gives_the_frame_of_its_exact_values(crop):
    array = np.zeros((1100, 1900, 4), np.uint8)
    array[100:900, 300:1500] = np.kron(tiny.disc(0, (40, 60))[0], np.ones((20, 20)))[..., None]
    settings = Preprocessing(size=(64, 96), crop=crop, intensity="percentiles")
    ours, exact = (
        Slicer(Scan(x[::-1], Geometry.unplaced(x.shape[:2])), settings).frame(0)
        for x in (array, array.astype(np.float32))
    )
    assert (ours.box, ours.pixels.dtype) == (exact.box, np.float32)
    assert np.allclose(ours.pixels, exact.pixels, atol=0.01)
