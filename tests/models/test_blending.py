"""Neighbouring slices steady a slice's mask, and never move it."""

import numpy as np
import pytest

from napari_transgunet.models.clean_up import CleanUp
from napari_transgunet.models.folder import STARTERS
from napari_transgunet.models.model import Model
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan
from napari_transgunet.trainer.tuning.starting import continued
from tests import tiny


class Coarse(tiny.Thresholder):
    """Gives its logits at half the frame's size, as real networks give theirs coarsely."""

    def run(self, batch, names=None):
        logits = super().run(batch)["logits"]
        count, _, height, width = logits.shape
        return {"logits": logits.reshape(count, 1, height // 2, 2, width // 2, 2).mean((3, 5))}


def model(blended=(1,), batch_size=4, **preprocessing):
    settings = {"size": (64, 96), "plane": "axial", **preprocessing}
    engine = Coarse()
    engine.batch_size = batch_size
    return Model(tiny.card(preprocessing=settings, clean_up=CleanUp(blended=blended)), engine)


def at_heights(array, heights):
    origins = np.outer(heights, [0, 0, 1.0])
    return Scan(array, Geometry.from_slices(array.shape, origins, *np.eye(3)[[1, 0]]))


def column_with_a_gap():
    array = np.zeros((5, 64, 96), np.uint8)
    array[:, 20:40, 30:60] = 255
    array[1, 20:40, 30:60] = 100
    return array


@pytest.mark.parametrize(
    ("heights", "is_bridged"),
    [
        ([0, 1, 2, 3, 4], True),
        ([0, 8, 16, 24, 32], True),
        ([0, 20, 40, 60, 80], False),
        ([0, 2, 4, 30, 60], True),
        ([0, -2, -4, -30, -60], True),
        ([0, 30, 60, 62, 64], False),
        ([0, -30, -60, -62, -64], False),
    ],
)
def test_near_slices_bridge_one_that_is_in_doubt(heights, is_bridged):
    labels = model().segment(at_heights(column_with_a_gap(), heights)).labels
    assert labels[:, 30, 45].tolist() == [1, is_bridged, 1, 1, 1]


def test_pictures_that_are_only_stacked_say_nothing_of_each_other():
    array = column_with_a_gap()
    assert not model().segment(Scan(array, Geometry.unplaced(array.shape))).labels[1].any()


def test_other_labels_are_left_alone():
    class Two(tiny.Thresholder):
        def run(self, batch, names=None):
            logits, left = super().run(batch)["logits"], np.arange(96) < 45
            sides = [np.where(side, logits, -10) for side in (left, ~left)]
            return {"logits": np.concatenate([0 * logits, *sides], 1)}

    card = tiny.card(ids=(3, 7), clean_up=CleanUp(blended=(7,)))
    labels = Model(card, Two()).segment(at_heights(column_with_a_gap(), range(5))).labels
    assert labels[:2, 30, [35, 55]].tolist() == [[3, 7], [0, 7]]


def test_slices_that_are_cropped_differently_agree_on_the_place():
    array = np.zeros((3, 120, 160), np.uint8)
    array[0, 30:110, 10:100] = array[1, 40:90, 50:110] = array[2, 10:80, 60:150] = 60
    array[:, 50:70, 70:90] = 195
    array[1, 50:70, 70:90] = 60  # Only its neighbours know of the spot.
    labels = model(crop="body").segment(at_heights(array, range(3))).labels
    assert np.argwhere(labels[1]).mean(0) == pytest.approx((59.5, 79.5), abs=0.6)
    assert 200 < labels[1].sum() <= 400


@pytest.mark.parametrize("batch_size", [1, 2, 5])
@pytest.mark.parametrize("first", [None, 0, 3, 10])
def test_the_order_of_work_changes_nothing(batch_size, first):
    array = np.random.default_rng(0).integers(0, 256, (11, 64, 96), np.uint8)
    scan = at_heights(array, range(11))
    result = model(batch_size=batch_size).begin(scan)
    list(result.fill(first))
    assert np.array_equal(result.labels, model(batch_size=11).segment(scan).labels)
    assert not np.array_equal(result.labels, model(blended=()).segment(scan).labels)


def test_clean_up_follows_its_organs_into_a_fine_tuned_model():
    labels = [Label.numbered(1), Label.numbered(9)]  # A new structure, and the liver.
    start, _ = continued(STARTERS / "abdomen", labels, {1: 9}, print)
    rules = start.card.clean_up
    assert (rules.blended, rules.single_piece, rules.tapering) == ((9, 2, 3, 4), (9, 2, 3, 4), (9,))
