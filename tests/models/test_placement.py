"""Masks, maps and links land on the right voxels, however the scan is stored."""

from itertools import permutations, product

import numpy as np
import pytest
from pydicom.examples import get_path
from scipy.ndimage import center_of_mass
from scipy.spatial.transform import Rotation

from napari_transgunet import InputError, read_scan
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny

ORDERS = list(product(permutations(range(3)), product([1, -1], repeat=3)))
STRAIGHT = np.array([[0, 0, 0.7, 5], [0, 1.9, 0, -8], [-4.0, 0, 0, 3], [0, 0, 0, 1]])


def tilted(degrees, shear=0.0):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("zx", degrees, degrees=True).as_matrix()
    turn[1, 2] += shear
    return turn @ STRAIGHT


def stored(array, affine, axes, signs):
    """The same voxels at the same places, in another order."""
    change = np.zeros((4, 4))
    change[3, 3] = 1
    for new, (old, sign) in enumerate(zip(axes, signs, strict=True)):
        change[old, new], change[old, 3] = sign, 0 if sign > 0 else array.shape[old] - 1
    turned = array.transpose(axes)[tuple(slice(None, None, sign) for sign in signs)]
    return Scan(np.ascontiguousarray(turned), Geometry.from_affine(turned.shape, affine @ change))


def body_with_a_spot():
    array = np.zeros((5, 90, 150), np.uint8)
    array[:, 30:80, 20:110] = 80
    array[1, 40:46, 80:90] = 255
    return array


@pytest.mark.parametrize(("axes", "signs"), ORDERS)
def test_mask_maps_and_links_lie_on_the_spot(axes, signs):
    scan = stored(body_with_a_spot(), tilted((10, 8)), axes, signs)
    result = tiny.thresholder(plane="axial", crop="body").segment(scan)
    spot = scan.array == 255
    centre = np.array(center_of_mass(spot))

    assert (result.labels.astype(bool) != spot).sum() <= 4
    for name in ("attention", "probability"):
        values = result.map(name)
        assert center_of_mass(values.clip(0.5) - 0.5) == pytest.approx(centre, abs=0.15)
        assert np.array_equal(result.map(name, slice=int(centre[0])), values[int(centre[0])])
    assert result.slice_uncertainty.argmin() == centre[result.axis]

    body = np.argwhere(scan.array == 80)
    index = body[body[:, result.axis] == centre[result.axis]][0]
    (neighbour,) = result.neighbours(index)
    assert spot[tuple(neighbour)]
    explanation = result.explain(int(index[result.axis]))
    patch = explanation.patch(index)
    assert ((patch.corners.min(0) <= index) & (index <= patch.corners.max(0))).all()
    alike = explanation.affinity(explanation.patch(centre))
    assert alike[tuple(np.delete(centre.round().astype(int), result.axis))] == pytest.approx(1)
    assert result.neighbours((0, 0, 0)).shape == (0, 3)  # outside the crop


@pytest.mark.parametrize("affine", [STRAIGHT, tilted((12, 20), 0.2), tilted((45, 0))])
def test_one_scan_gives_one_segmentation(abdomen, affine):
    picture = read_scan(get_path("overlay")).array[::2, ::2]
    array = np.stack([picture, np.roll(picture, 5, 1)])
    masks = []
    for axes, signs in ORDERS:
        labels = abdomen.segment(stored(array, affine, axes, signs)).labels
        masks.append(labels[tuple(slice(None, None, s) for s in signs)].transpose(np.argsort(axes)))
    assert masks[0].any()
    assert all(np.array_equal(mask, masks[0]) for mask in masks)


def test_a_picture():
    array = body_with_a_spot()[1]
    result = tiny.thresholder().segment(Scan(array, Geometry.unplaced(array.shape)))
    assert center_of_mass(result.labels) == pytest.approx((42.5, 84.5), abs=0.3)
    assert result.map("uncertainty").shape == array.shape
    assert np.abs(result.neighbours((0, 0)) - (42.5, 84.5)).max() < 7
    with pytest.raises(InputError, match="choose from attention"):
        result.map("saliency")
    with pytest.raises(InputError, match="not inside"):
        result.neighbours((90, 0))


def test_the_wanted_slice_comes_first_or_alone():
    scan = stored(np.full((9, 8, 8), 255, np.uint8), STRAIGHT, (0, 1, 2), (-1, 1, 1))
    model = tiny.thresholder(plane="axial")
    result = model.begin(scan)
    steps = result.fill(first=2)
    assert next(steps) == pytest.approx(1 / 9)
    assert np.flatnonzero(result.labels.any((1, 2))).tolist() == [2]
    assert list(steps)[-1] == 1
    assert result.labels.all()

    result = model.begin(scan)
    assert list(result.fill(first=7, alone=True)) == [1]
    assert np.flatnonzero(result.labels.any((1, 2))).tolist() == [7]
