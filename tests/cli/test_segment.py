import json
import shutil
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom.examples import get_path

from napari_transgunet import read_scan
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.writing import write_mask
from tests import tiny

ROOT = Path(__file__).parents[2]


@pytest.fixture
def segment(transgunet, abdomen, tmp_path):
    def run(*words, out=tmp_path / "out", model="abdomen"):
        return transgunet("segment", *words, "--model", model, "--out", out)

    return run


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_sample_has_its_organs_on_their_sides(segment, tmp_path):
    status, out, err = segment(get_path("overlay"), "--explain")
    mask = np.array(Image.open(out.strip()))
    liver, right, left, spleen = (np.nonzero(mask == id)[1].mean() for id in (1, 2, 3, 4))
    assert (status, err) == (0, "")
    assert liver < right < mask.shape[1] / 2 < left < spleen
    maps = np.load(tmp_path / "out/explain/examples_overlay.npz")
    assert maps["probability"][mask > 0].mean() > 0.8
    assert np.array(Image.open(tmp_path / "out/explain/examples_overlay.png")).std() > 10


def test_bad_files_do_not_stop_the_others(segment, tmp_path):
    images = tiny.disc_folder(tmp_path, [0, 1]) / "images"
    (images / "0.png").write_bytes((images / "0.png").read_bytes()[:200])
    (tmp_path / "notes.txt").write_text("not a scan")
    status, _, err = segment(tmp_path / "missing.nii", tmp_path / "notes.txt", images)
    errors = [line for line in err.splitlines() if line.startswith("Error")]
    assert status == 1
    for name, line in zip(("missing.nii", "notes.txt", "0.png"), errors, strict=True):
        assert name in line
    assert names(tmp_path / "out") == ["1.png"]


def test_no_scan_is_overwritten(segment, tmp_path):
    images = tiny.disc_folder(tmp_path, [0]) / "images"
    Image.open(images / "0.png").save(images / "0.jpg")
    before = (images / "0.png").read_bytes()
    for inputs in ([images], [images / "0.png"], [images / "0.jpg"]):
        status, _, err = segment(*inputs, out=images)
        assert status == 1
        assert "another folder" in err
        assert (images / "0.png").read_bytes() == before


def test_a_corrected_mask_is_kept_when_it_is_replaced(segment, tmp_path):
    scan, path = read_scan(get_path("overlay")), Path(segment(get_path("overlay"))[1].strip())
    assert segment(get_path("overlay"))[2] == ""
    corrected = read_mask(path, scan)
    corrected.array[:9, :9] = 1
    write_mask(corrected, scan, path)
    kept = path.parent / ".replaced/1" / path.name
    assert str(kept) in segment(get_path("overlay"))[2]
    assert np.array_equal(read_mask(kept, scan).array, corrected.array)
    assert "is a mask" in segment(path, out=tmp_path / "again")[2]


def test_scans_of_one_name_get_a_mask_each(segment, tmp_path):
    folders = [tiny.disc_folder(tmp_path / name, [0]) / "images" for name in "ab"]
    assert segment(*folders)[0] == 0
    assert names(tmp_path / "out") == ["0-2.png", "0.png"]


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["--format", "gif"], {}, "no format 'gif'"),
        (["--device", "tpu"], {}, "no device 'tpu'"),
        ([], {"model": "brain"}, "no model brain"),
        ([], {"out": Path(__file__) / "masks"}, "Cannot write"),
    ],
)
def test_bad_options_get_one_sentence(segment, words, options, message):
    status, out, err = segment(get_path("overlay"), *words, **options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_an_unfamiliar_scan_gets_a_warning_and_its_mask(segment):
    status, out, err = segment(get_path("rgb_color"))
    assert status == 0
    assert "scan is US" in err
    assert Path(out.strip()).exists()


def test_launched_processes_share_a_cohort(segment, tmp_path, monkeypatch):
    images = tiny.disc_folder(tmp_path, range(3)) / "images"
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, expected in enumerate([["0.png", "2.png"], ["1.png"]]):
        monkeypatch.setenv("RANK", str(rank))
        assert [Path(line).name for line in segment(images)[1].splitlines()] == expected


def test_atff_trains_saves_loads_and_segments(transgunet, segment, tmp_path):
    data, model = tiny.disc_folder(tmp_path / "data", range(8)), tmp_path / "atff"
    settings = [f"model.network.{k}={json.dumps(v)}" for k, v in tiny.ATFF.model_dump().items()]
    settings += ["model.preprocessing.size=[64,64]", "schedule.scales=[1]"]
    settings += ["schedule.batch_size=4", "schedule.learning_rate=3e-3"]
    words = [word for setting in settings for word in ("--set", setting)]
    recipe = ROOT / "training/papers/atff-polyp.toml"
    assert (
        transgunet("train", recipe, "--data", data, "--out", model, "--steps", 50, *words)[0] == 0
    )
    assert segment(data / "images", "--explain", model=model)[0] == 0
    shutil.rmtree(tmp_path / "out/explain")
    scores = transgunet("evaluate", "--pred", tmp_path / "out", "--truth", data / "masks", "--json")
    assert json.loads(scores[1])["mean"]["dice"] > 0.85


def test_abdomen_on_real_mri(transgunet, segment, shared, tmp_path):
    data = shared / "data/abdomen/mr-test"
    assert segment(data / "images")[0] == 0
    for path in (data / "images").iterdir():
        mask, image = nibabel.load(tmp_path / "out" / path.name), nibabel.load(path)
        assert np.array_equal(mask.affine, image.affine)
    scores = transgunet("evaluate", "--pred", tmp_path / "out", "--truth", data / "masks", "--json")
    assert json.loads(scores[1])["mean"]["dice"] >= 0.85


def test_models_are_listed(transgunet):
    assert "2 right kidney" in transgunet("models")[1]
    assert "abdomen" in [card["name"] for card in json.loads(transgunet("models", "--json")[1])]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_sample_is_segmented(transgunet, abdomen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    status, out, _ = transgunet()
    assert status == 0
    assert str(tmp_path / "sample-result/overlay.png") in out
    assert np.unique(Image.open(tmp_path / "sample-result/mask.png")).tolist() == [0, 1, 2, 3, 4]
