"""nnU-Net's `ignore` label is no structure, and no background either."""

import json

import numpy as np
import pytest

from napari_transgunet.measuring.cohort import evaluate_folders
from napari_transgunet.measuring.report.drawing import draw
from tests.scans.builders import nifti


def evaluated(folder, truth, pred, labels):
    for name, ids in (("labelsTr", truth), ("pred", pred)):
        (folder / name).mkdir()
        nifti(folder / name / "a.nii.gz", ids)
    (folder / "dataset.json").write_text(json.dumps({"labels": {"background": 0, **labels}}))
    return evaluate_folders(folder / "pred", folder / "labelsTr")


@pytest.mark.parametrize("ignore", [2, 255])
def test_what_is_predicted_on_ignored_voxels_counts_for_nothing(tmp_path, ignore):
    truth, pred = np.zeros((2, 3, 8, 10), np.uint8)
    truth[:, 2:6, 2:8] = 1
    pred[:, 2:6, 3:] = 1  # One column short, and far into what is ignored.
    truth[:, :, 6:] = truth[2] = ignore
    evaluation = evaluated(tmp_path, truth, pred, {"liver": 1, "ignore": ignore})
    assert (evaluation.names, evaluation.warnings) == ({1: "liver"}, [])
    expected = {"dice": 2 * 24 / (24 + 32), "accuracy": 1 - 8 / 96, "mae": 8 / 96, "hd": 0.5}
    assert {key: evaluation.mean[key] for key in expected} == pytest.approx(expected)
    assert draw(evaluation.rows[0], evaluation).notes == ["Slice 0."]


def test_a_structure_amid_ignored_voxels_has_no_boundary_to_measure(tmp_path):
    truth = np.full((3, 5, 5), 2, np.uint8)
    truth[1, 2, 2] = 1
    (row,) = evaluated(tmp_path, truth, np.ones_like(truth), {"a": 1, "ignore": 2}).rows
    assert (row.values["dice"], "hd" in row.values) == (1, False)


def test_a_case_that_is_all_ignored_is_unknown_and_regions_name_no_label(tmp_path):
    truth = np.full((3, 5, 5), 3, np.uint8)
    evaluation = evaluated(tmp_path, truth, truth // 3, {"all": [1, 2], "core": 2, "ignore": 3})
    assert evaluation.names == {1: "label 1", 2: "core"}
    assert {row.status for row in evaluation.rows} == {"unknown"}
