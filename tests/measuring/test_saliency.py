"""The expected figures are PySODMetrics 1.6.2's, with its E-measure over N pixels, not N - 1."""

import numpy as np
import pytest

from napari_transgunet.measuring.saliency import e_measure, s_measure, weighted_f

ROWS, COLUMNS = np.mgrid[:40, :56]
DISC = (ROWS - 14) ** 2 + (COLUMNS - 20) ** 2 < 90
CORNER = (ROWS < 9) & (COLUMNS > 44)
GREY = np.clip(420 - 2 * ((ROWS - 17) ** 2 + (COLUMNS - 24) ** 2), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("levels", "truth", "expected"),
    [
        (GREY, DISC, (0.5976707, 0.7143974, 0.8188279)),
        ((GREY > 127) * np.uint8(255), DISC, (0.6234595, 0.6799865, 0.8188279)),
        (GREY, CORNER, (0.0312712, 0.3811762, 0.4152613)),
        (np.zeros_like(GREY), DISC, (0, 0.4363839, 0.25)),
        (GREY, np.ones_like(DISC), (0.4458391, 0.2052293, 0.2075893)),
        (DISC * np.uint8(255), DISC, (1, 1, 1)),
    ],
    ids=["grey", "mask", "corner", "missed", "all true", "perfect"],
)
def test_agrees_with_the_reference_library(levels, truth, expected):
    scores = weighted_f(levels, truth), s_measure(levels, truth), e_measure(levels, truth)[128]
    assert scores == pytest.approx(expected, abs=1e-6)


def test_one_pixel_in_the_last_corner_leaves_three_quarters_empty():
    truth = (ROWS == 39) & (COLUMNS == 55)
    assert s_measure(truth * np.uint8(255), truth) == pytest.approx(1)
