"""`segment`, then `evaluate`, on folders as people keep them."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from napari_transgunet import read_scan
from napari_transgunet.models import loading
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.writing import write_mask
from tests import tiny
from tests.scans.builders import AXIAL, nifti, restored

IMAGE, MASK = tiny.disc(0)
CORNER = np.pad(np.ones((4, 4), np.uint8), ((0, 44), (0, 60)))


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = tiny.thresholder(size=(48, 64))
    monkeypatch.setattr(loading, "load_model", lambda *arguments: model)
    return model


@pytest.fixture
def segment(transgunet):
    return lambda *words: transgunet("segment", *words, "--model", "any", "--out", "pred")


@pytest.fixture
def evaluate(transgunet):
    def run(*words, truth="masks"):
        _, out, err = transgunet("evaluate", "--pred", "pred", "--truth", truth, "--json", *words)
        return {label["label"]: label["dice"] for label in json.loads(out)["labels"]}, err

    return run


def pictures(*paths, array=IMAGE):
    for path in paths:
        tiny.save_picture(Path(path), array)


def test_the_user_is_told_whose_mask_was_renamed(segment):
    pictures("p1/ct.png", "p10/ct.png")
    err = segment("p1", "p10")[2]
    assert f"{Path('p10/ct.png')}: Another scan has its name, so its mask is ct-2.png" in err


def test_a_subfolder_is_not_left_out_silently(segment):
    pictures("all/a.png", "all/p2/b.png")
    assert f"The images in {Path('all/p2')} are left out" in segment("all")[2]
    assert segment("all", "all/p2")[2] == ""


def test_a_name_that_is_too_long_stops_no_other_scan(segment):
    Path("all").mkdir()
    for name in ("a" * 250, "b"):
        nifti(Path(f"all/{name}.nii"), IMAGE)
    status, out, err = segment("all")
    assert (status, Path(out.strip()).name, err.count("Error")) == (1, "b.nii.gz", 1)


def test_a_scan_too_large_for_memory_is_named(segment, model, monkeypatch):
    pictures("a.png")
    monkeypatch.setattr(model.engine, "run", lambda batch, names: bytearray(2**62))
    assert segment("a.png")[2].startswith("Error: a.png needs more memory")


def test_a_pipe_that_lacks_a_letter_stops_nothing(segment, monkeypatch):
    pictures("all/肝.png", "all/腎.png")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert segment("all")[0] == 0
    assert len(list(Path("pred").iterdir())) == 2


@pytest.mark.parametrize(("name", "value"), [("RANK", "1"), ("WORLD_SIZE", "2"), ("RANK", "")])
def test_a_stray_variable_leaves_no_scan_out(segment, monkeypatch, name, value):
    pictures("all/a.png", "all/b.png")
    monkeypatch.setenv(name, value)
    assert len(segment("all")[1].splitlines()) == 2


@pytest.mark.parametrize("plane", ["stored", "axial"])
@pytest.mark.parametrize("axis", [1, 2])
def test_one_slice_stored_along_another_axis_is_seen_whole(plane, axis):
    scan = read_scan(nifti(Path("a.nii"), np.expand_dims(IMAGE, axis)))
    result = tiny.thresholder(size=(48, 64), plane=plane).segment(scan)
    assert result.axis == axis
    assert np.array_equal(result.labels.squeeze(), MASK)
    assert np.allclose(result.map("attention").squeeze(), IMAGE / 255)
    assert ("not axial" in " ".join(result.warnings)) == (plane == "axial")


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a_0000.png", "a.png"),
        ("ISIC_1.png", "ISIC_1_segmentation.png"),
        ("\xc9.png", "e\u0301.png"),
    ],
)
def test_masks_pair_with_the_truth_of_a_data_set(segment, evaluate, image, mask):
    pictures(f"images/{image}")
    pictures(f"masks/{mask}", array=MASK)
    segment("images")
    assert evaluate() == ({1: 1}, "")


@pytest.mark.parametrize("slices", [1, 2])
def test_a_prediction_with_no_position_is_placed_by_its_scan(segment, evaluate, slices):
    for folder in ("images", "masks"):
        Path(folder).mkdir()
    nifti(Path("images/a.nii"), np.stack([IMAGE] * slices))
    nifti(Path("masks/a.nii"), *restored(np.stack([MASK] * slices), AXIAL, ((0, 1, 2), (1, -1, 1))))
    segment("images", "--format", "tiff")
    assert evaluate()[0] == {1: 1}
    Path("images/a.nii").unlink()
    assert "voxel by voxel" in evaluate()[1]


@pytest.mark.parametrize("alone", ["a", "c"])
def test_white_alone_is_the_label_that_it_is_in_other_masks(evaluate, alone):
    pictures("masks/b.png", "pred/b.png", f"pred/{alone}.png", array=MASK * 255 + CORNER * 128)
    pictures(f"masks/{alone}.png", array=MASK * 255)
    assert evaluate("--report", "a.html")[0] == {128: 0.5, 255: 1}


def test_a_structure_with_two_ids_gets_a_warning(evaluate):
    pictures("a.png")
    for folder, id in {"masks": 1, "pred": 2}.items():
        mask = Mask.of(MASK * id, [Label.numbered(id, "liver")])
        write_mask(mask, read_scan("a.png"), f"{folder}/a.png")
    assert read_mask("pred/a.png").labels[0].name == "liver"
    assert "prediction has liver as label 2, which elsewhere is 1" in evaluate()[1]
