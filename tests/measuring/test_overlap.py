import numpy as np
import pytest

from napari_transgunet.measuring.overlap import Counts, dice


@pytest.mark.parametrize(
    ("pred", "truth", "expected"),
    [([1, 1, 0], [0, 1, 1], 0.5), ([1, 0], [0, 0], 0), ([0, 0], [1, 0], 0), ([0], [0], None)],
)
def test_dice(pred, truth, expected):
    assert dice(np.array(pred, bool), np.array(truth, bool)) == expected


def test_counts_of_a_crop_are_those_of_the_whole_at_every_threshold():
    levels, truth = np.array([0, 1, 127, 128, 255, 0, 0], np.uint8), np.arange(7) < 4
    counts = Counts.of(levels[:5], truth[:5], voxels=7)
    for threshold in range(256):
        pred = levels >= threshold
        kinds = (pred & truth, pred & ~truth, ~pred & truth, ~pred & ~truth)
        assert [count[threshold] for count in counts] == [kind.sum() for kind in kinds]
