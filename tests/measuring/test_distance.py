import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from napari_transgunet.measuring.distance import distance_unit, hausdorff
from napari_transgunet.scans.geometry import Geometry

SHAPE = (5, 12, 10)
ALL = np.ones(5, bool)


def test_tilted_uneven_anisotropic_grid_against_all_pairs():
    origins = np.array([(0, 0.4 * z, z) for z in (0, 1, 2, 7, 15)])
    row, column = np.array([0, 0.7, 0]), np.array([1.3, 0, 0])
    noise = np.random.default_rng(0).normal(size=(2, *SHAPE))
    masks = [ndimage.gaussian_filter(one, 1.5) > 0 for one in noise]
    edges = [np.argwhere(mask & ~ndimage.binary_erosion(mask)) for mask in masks]
    pairs = cdist(*([origins[z] + y * row + x * column for z, y, x in edge] for edge in edges))
    nearest = np.concatenate([pairs.min(0), pairs.min(1)])
    geometry = Geometry.from_slices(SHAPE, origins, row, column)
    assert distance_unit(geometry) == "mm"
    assert hausdorff(*masks, geometry, ALL) == pytest.approx(
        (nearest.max(), np.percentile(nearest, 95))
    )


@pytest.mark.parametrize(
    ("spacing", "unit", "expected"),
    [((4, 1.5, 1), "mm", 80**0.5), ((None, 1.5, 1), "px", 20**0.5), (None, "px", 20**0.5)],
)
def test_millimetres_only_where_every_spacing_is_known(spacing, unit, expected):
    pred, truth = np.zeros((2, *SHAPE), bool)
    pred[1, 3, 2] = truth[3, 3, 6] = True
    geometry = Geometry.unplaced(SHAPE, spacing)
    assert distance_unit(geometry) == unit
    assert hausdorff(pred, truth, geometry, ALL)[0] == pytest.approx(expected)


def test_a_picture_is_measured_between_outlines():
    truth = np.ones((1, 9, 9), bool)
    pred = truth.copy()
    pred[0, 4, 4] = False
    assert hausdorff(pred, truth, Geometry.unplaced((9, 9)), np.ones(1, bool))[0] == 3


def test_an_unknown_slice_makes_no_surface():
    pred, truth = np.zeros((2, *SHAPE), bool)
    pred[:, 1:11, 1:9] = truth[2, 1:11, 1:9] = True
    assert hausdorff(pred, truth, Geometry.unplaced(SHAPE), np.arange(5) == 2) == (0, 0)
