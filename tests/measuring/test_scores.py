import numpy as np
import pytest

from napari_transgunet.measuring.scores import score
from napari_transgunet.scans.geometry import Geometry


def scored(levels, truth, known=None):
    """Each argument lists slices that are one row high."""
    levels, truth = np.array(levels, np.uint8)[:, None], np.array(truth, bool)[:, None]
    known = np.array(known or [1] * len(truth), bool)
    return score(levels, truth, Geometry.unplaced(truth.shape), known)


def test_counting_scores_include_the_margin_that_is_cropped_away():
    values = scored([[0, 255, 128, 127, 51, 0, 0, 0]], [[0, 1, 0, 1, 1, 0, 0, 0]]).values
    expected = {"dice": 2 / 5, "iou": 1 / 4, "recall": 1 / 3, "accuracy": 5 / 8, "hd": 2}
    expected["mae"] = (128 + 128 + 204) / 255 / 8
    assert {key: values[key] for key in expected} == pytest.approx(expected)


def test_an_organ_predicted_where_there_is_none_scores_0():
    scores = scored([[255, 0, 0, 0]], [[0, 0, 0, 0]])
    assert scores.status == "spurious"
    zeros = ("dice", "iou", "recall", "weighted_f", "s_measure", "e_measure")
    assert [scores.values[key] for key in zeros] == [0] * 6
    assert "hd" not in scores.values


def test_a_missed_organ_has_no_distance():
    scores = scored([[0, 0]], [[1, 0]])
    assert (scores.status, scores.values["dice"], "hd" in scores.values) == ("missed", 0, False)


@pytest.mark.parametrize(
    ("levels", "known", "status"), [(0, 1, "empty"), (127, 1, "empty"), (255, 0, "unknown")]
)
def test_nothing_to_score(levels, known, status):
    scores = scored([[levels, 0]], [[0, 0]], [known])
    assert (scores.status, scores.values) == (status, {})


def test_unknown_slices_are_not_background():
    levels, truth = [[255, 255, 0, 0], [255, 255, 255, 0]], [[1, 0, 0, 0], [0, 0, 0, 1]]
    assert scored(levels, truth, [1, 0]).values == scored(levels[:1], truth[:1]).values


def test_picture_scores_average_the_slices_that_have_the_label():
    values = scored([[255, 0], [0, 0], [255, 0]], [[1, 0], [0, 0], [0, 0]]).values
    assert [values[key] for key in ("weighted_f", "s_measure", "e_measure")] == [0.5] * 3
