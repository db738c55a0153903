"""`transgunet evaluate` on real files."""

import csv
import json
import re
from html import escape
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
import tifffile
import typer
from PIL import Image
from typer.testing import CliRunner

from napari_transgunet.cli.evaluate import evaluate
from napari_transgunet.errors import InputError
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import write_mask

CLINICDB = Path(__file__).resolve().parents[3] / "shared/data/polyp/test-clinicdb"
AFFINE = np.diag([0.5, 2, 3, 1])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("pred", "masks", "images"):
        Path(folder).mkdir()


def run(*options, pred="pred", truth="masks"):
    app = typer.Typer()
    app.command()(evaluate)
    arguments = ["--pred", str(pred), "--truth", str(truth), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def scores(*options, **folders):
    return json.loads(run("--json", *options, **folders).stdout, parse_constant=pytest.fail)


def picture(path, rows):
    Image.fromarray(np.array(rows, np.uint8)).save(path)


def pictures(name, pred, truth):
    picture(f"pred/{name}.png", [pred])
    picture(f"masks/{name}.png", [truth])


def block(x=2, z=slice(1, 3), value=1, dtype=np.uint8, affine=AFFINE, shape=(10, 6, 4)):
    array = np.zeros(shape, dtype)
    array[x : x + 4, 1:3, z] = value
    return nib.Nifti1Image(array, affine)


@pytest.mark.skipif(not CLINICDB.exists(), reason="needs the shared data")
def test_pranets_maps_score_as_published():
    mean = scores(pred=CLINICDB / "pranet", truth=CLINICDB / "masks")["mean"]
    assert mean["dice"] == pytest.approx(0.9053, abs=5e-5)
    assert mean["dice_over_thresholds"] == pytest.approx(0.899, abs=5e-4)


def test_empty_against_empty_is_counted_apart():
    pictures("a", [1, 1, 0], [255, 255, 0])
    pictures("b", [0, 0, 0], [0, 0, 0])
    pictures("c", [1, 0, 0], [0, 0, 0])
    result = scores()
    assert result["mean"]["dice"] == 0.5
    assert [case["dice"] for case in result["cases"]] == [1, None, 0]
    assert result["counts"] == {"found": 1, "missed": 0, "spurious": 1, "empty": 1, "unknown": 0}
    assert "1 empty in both masks" in run().stdout


def test_nothing_anywhere_still_gives_every_output():
    pictures("a", [0, 0], [0, 0])
    assert set(scores("--csv", "s.csv", "--report", "r.html")["mean"].values()) == {None}
    assert "empty" in Path("s.csv").read_text("utf-8")
    assert "Worst cases" not in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("names", [{"1": "liver", "2": "spleen"}, {"liver": 1, "spleen": 2}])
def test_each_label_weighs_the_same_and_can_be_chosen(names):
    Path("labels.json").write_text(json.dumps(names))
    pictures("a", [1, 2], [1, 0])
    pictures("b", [1, 0], [1, 0])
    result = scores()
    assert [(one["name"], one["dice"]) for one in result["labels"]] == [("liver", 1), ("spleen", 0)]
    assert result["mean"]["dice"] == 0.5
    assert [one["status"] for one in result["cases"][1]["labels"]] == ["found", "empty"]
    assert "No truth mask has spleen" in run().stderr
    assert scores("--label", "Liver")["mean"]["dice"] == 1
    assert scores("--label", "1", "--label", "spleen") == result
    with pytest.raises(InputError, match=r"'lung'.*liver, spleen"):
        run("--label", "lung")


def test_a_sidecar_limits_the_score_to_what_is_known():
    pred = block(z=slice(None))
    pred.dataobj[9, 5, 1] = 2
    nib.save(pred, "pred/a.nii.gz")
    nib.save(block(z=1), "masks/a.nii.gz")
    Path("masks/a.json").write_text('{"1": [1]}')
    first, second = scores("--report", "r.html")["cases"][0]["labels"]
    assert (first["dice"], first["hd"], second["status"]) == (1, 0, "unknown")
    assert "Slice 1." in Path("r.html").read_text("utf-8")


def test_another_axis_order_is_the_same_grid():
    nib.save(block(x=4).as_reoriented([[2, -1], [0, 1], [1, -1]]), "pred/a.nii")
    nib.save(block(), "masks/a.nii.gz")
    result = scores()
    assert (result["mean"]["dice"], result["mean"]["hd"]) == (0.5, 1)
    assert result["distance_unit"] == "mm"


@pytest.mark.parametrize(
    "pred",
    [
        block(shape=(9, 6, 4)),
        block(affine=np.diag([0.6, 2, 3, 1])),
        block(affine=AFFINE + 0.5 * np.eye(4, k=3)),
        block(affine=AFFINE + 0.2 * np.eye(4, k=3)),
    ],
    ids=["cropped", "spacing", "a voxel aside", "part of a voxel aside"],
)
def test_mismatched_grids_name_both_files(pred):
    nib.save(pred, "pred/a.nii")
    nib.save(block(), "masks/a.nii")
    with pytest.raises(InputError, match=r"pred.a\.nii and masks.a\.nii are on different grids"):
        run()


def test_dicom_seg_on_a_tilted_and_unevenly_spaced_series():
    Path("images/a").mkdir()
    for number, z in enumerate((0, 2, 4, 12)):
        image = pydicom.dcmread(pydicom.examples.get_path("ct"))
        image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = f"1.2.3.{number}"
        image.ImagePositionPatient = [0, 0.75 * z, z]
        image.save_as(f"images/a/{number}.dcm")
    scan = read_scan("images/a")
    for folder, index in (("pred", 2), ("masks", 3)):
        ids = np.zeros(scan.array.shape, np.uint8)
        ids[[0, index], 40, 50] = 1
        write_mask(Mask.of(ids), scan, f"{folder}/a.seg.dcm")
    mean = scores("--report", "r.html")["mean"]
    assert (mean["dice"], mean["hd"]) == pytest.approx((0.5, 10))
    assert "image/jpeg" in Path("r.html").read_text("utf-8")


def test_a_volume_with_no_position_is_matched_with_a_warning():
    nib.save(block(), "masks/a.nii")
    tifffile.imwrite("pred/a.tif", block().dataobj.T, photometric="minisblack")
    assert scores()["mean"]["dice"] == 1
    assert "a: One file has no patient position" in run().stderr


def test_a_turned_picture_is_a_mismatch():
    picture("pred/a.png", [[1, 0, 0]])
    picture("masks/a.png", [[1], [0], [0]])
    with pytest.raises(InputError, match="3 x 1 and 1 x 3"):
        run()


def test_unpaired_and_ambiguous_files_are_named():
    picture("pred/a.png", [[1]])
    picture("masks/b.png", [[1]])
    with pytest.raises(
        InputError, match=r"no prediction for masks.b\.png, and no truth for pred.a"
    ):
        run()
    assert scores(pred="pred/a.png", truth="masks/b.png")["mean"]["dice"] == 1
    picture("pred/a.bmp", [[1]])
    with pytest.raises(InputError, match=r"a\.bmp and pred.a\.png have the same stem"):
        run()


def test_pixels_and_millimetres_are_never_averaged_together():
    pictures("a", [1, 0, 0, 0, 0], [0, 0, 0, 0, 1])
    nib.save(block(x=4), "pred/b.nii")
    nib.save(block(), "masks/b.nii")
    assert scores()["mean"]["hd"] == 1
    result = run()
    assert "4.00 px" in result.stdout
    assert "no spacing" in result.stderr


def test_a_picture_mask_takes_its_spacing_from_the_scan():
    picture("pred/a.png", [[1, 0, 0], [0, 0, 0]])
    picture("masks/a.png", [[0, 0, 1], [0, 0, 0]])
    nib.save(nib.Nifti1Image(np.ones((3, 2), np.int16), np.diag([0.25, 2, 1, 1])), "images/a.nii")
    result = scores()
    assert (result["mean"]["hd"], result["distance_unit"]) == (0.5, "mm")


def test_one_grey_map_makes_the_faint_ones_probabilities_too():
    ramp = np.arange(256)
    pictures("a", ramp % 2, ramp * 0)
    assert scores()["counts"]["spurious"] == 1
    assert scores("--probabilities")["counts"]["empty"] == 1
    pictures("b", ramp, ramp >= 128)
    result = scores()
    assert (result["predictions"], result["counts"]["empty"]) == ("probabilities", 1)
    assert result["mean"]["dice"] == 1
    assert result["mean"]["e_measure_max"] == pytest.approx(1)
    expected = np.mean([2 * min(128, 256 - level) / (384 - level) for level in ramp])
    assert result["mean"]["dice_over_thresholds"] == pytest.approx(expected)


def test_a_volume_of_fractions_is_the_probability_of_one_label():
    nib.save(block(value=0.6, dtype=np.float32), "pred/a.nii")
    truth = block(value=2)
    truth.dataobj[9, 5, 3] = 1
    nib.save(truth, "masks/a.nii")
    with pytest.raises(InputError, match="choose one with --label"):
        run()
    mean = scores("--label", "2")["mean"]
    assert (mean["dice"], mean["mae"]) == pytest.approx((1, 0.4 * 16 / 240))


def test_names_stay_text():
    case, label = "=1+1 [red]&", '@"><script>alert(1)</script>'
    Path("masks/labels.json").write_text(json.dumps({"1": label}))
    pictures(case, [1, 0], [1, 1])
    assert case in run("--csv", "s.csv", "--report", "r.html").stdout
    (line,) = csv.DictReader(Path("s.csv").read_text("utf-8").splitlines())
    assert (line["case"], line["name"], line["iou"]) == (f"'{case}", f"'{label}", "0.5")
    page = Path("r.html").read_text("utf-8")
    assert "<script" not in page
    assert escape(case) in page


def test_the_report_draws_in_the_radiological_view_and_needs_no_other_file():
    nib.save(block(x=5), "pred/a.nii")
    nib.save(block(x=0), "masks/a.nii")
    nib.save(block(value=900, dtype=np.int16), "images/a.nii")
    run("--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert re.findall(r'(?:href|src)="([^,"]*)', page) == ["data:image/jpeg;base64"]
    assert "aspect-ratio: 0.4167" in page
    # NIfTI's x and y run to the right and the front, so the view mirrors both.
    for kind, box in {"truth": [[6, 3], [10, 5]], "pred": [[1, 3], [5, 5]]}.items():
        (outline,) = re.findall(rf'class="{kind}" d="M([^"]*)Z"', page)
        points = np.array([point.split(",") for point in outline.split()], float)
        assert [points.min(0).tolist(), points.max(0).tolist()] == box


def test_the_report_says_when_an_image_does_not_fit():
    pictures("a", [1, 0], [1, 1])
    picture("images/a.png", [[9, 9, 9]])
    run("--report", "r.html")
    assert "a.png cannot be shown" in Path("r.html").read_text("utf-8")


def test_images_that_were_asked_for_must_all_be_there():
    pictures("a", [1], [1])
    picture("images/b.png", [[9]])
    assert scores()["mean"]["dice"] == 1
    with pytest.raises(InputError, match=r"no image in images for masks.a\.png"):
        run("--images", "images")
