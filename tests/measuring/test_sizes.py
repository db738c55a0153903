import numpy as np
import pytest

from napari_transgunet.measuring.sizes import Measurer, lesions
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests.scans.builders import AXIAL, ORDERS, restored

SHAPE = (4, 20, 30)


def bar():
    mask = np.zeros(SHAPE, np.uint8)
    mask[1:3, 5, 10:20] = 1
    return mask


def measure(geometry, mask, values=None, **fields):
    scan = Scan(np.ones(mask.shape) if values is None else values, geometry, **fields)
    return Measurer(scan, mask).sizes()[1]


@pytest.mark.parametrize("order", ORDERS[::5])
def test_sizes_do_not_depend_on_how_the_scan_is_stored(order):
    mask, affine = restored(bar(), AXIAL, order)
    size = measure(Geometry.from_affine(mask.shape, affine), mask)
    assert (size.amount, size.unit) == (pytest.approx(20 * 2 * 0.75 * 0.5 / 1000), "mL")
    assert (size.diameter, size.length_unit) == (pytest.approx(5), "mm")
    assert mask[size.index] == 1


def test_tilt_and_uneven_gaps():
    origins = np.outer([0, 1, 2, 7], [0, 0.5, 1])
    geometry = Geometry.from_slices(SHAPE, origins, np.array([0, 1, 0]), np.array([1, 0, 0]))
    size = measure(geometry, bar(), np.arange(4)[:, None, None] * np.ones(SHAPE))
    assert size.amount == pytest.approx(10 * (1 + 3) / 1000)
    assert size.mean == pytest.approx((1 * 1 + 2 * 3) / 4)


def test_a_cine_has_areas_and_no_volume():
    mask = bar()
    mask[2, 6, 10:20] = 1
    size = measure(Geometry.unplaced(SHAPE, (None, 0.5, 0.5)), mask)
    assert (size.amount, size.unit, size.index[0]) == (5, "mm²", 2)
    assert measure(Geometry.unplaced(SHAPE), mask, dicom_frames=(("clip", 0),)).unit == "pixels"


def test_unknown_spacing_colour_and_missing_values():
    size = measure(Geometry.unplaced(SHAPE), bar(), np.full(SHAPE, np.nan))
    assert (size.amount, size.unit, size.mean) == (20, "voxels", None)
    size = measure(Geometry.unplaced(SHAPE[1:]), bar()[1], np.ones((20, 30, 3)) * [0, 30, 60])
    assert (size.amount, size.diameter, size.length_unit, size.mean) == (10, 10, "pixels", 30)


def test_separate_lesions_have_their_own_diameters():
    z, y, x = np.indices((41, 41, 80))
    mask = (np.hypot(np.hypot(z - 20, y - 20), x - 20) <= 15).astype(np.uint8)
    mask[:, 20, 70] = 1
    scan = Scan(mask, Geometry.unplaced(mask.shape, (1.0, 1.0, 1.0)))
    ball, rod = lesions(scan, mask, 1)
    assert ball.amount == pytest.approx(4 / 3 * np.pi * 1.5**3, rel=0.01)
    assert (ball.diameter, ball.diameter_3d) == pytest.approx((31, 31), abs=0.1)
    assert (rod.diameter, rod.diameter_3d, rod.index[1:]) == (1, 41, (20, 70))
    assert Measurer(scan, mask).sizes()[1].diameter == ball.diameter
    assert lesions(scan, mask, 2) == []


def test_it_follows_painting():
    mask = bar()
    scan = Scan(np.ones(SHAPE), Geometry.from_affine(SHAPE, AXIAL))
    measurer = Measurer(scan, mask)
    before = measurer.sizes()
    mask[1], mask[3, 0, 0] = 0, 7
    measurer.changed(np.nonzero(mask != bar()))
    assert before != measurer.sizes() == Measurer(scan, mask).sizes()
