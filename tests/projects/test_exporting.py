import base64
import csv
import gzip
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from napari_transgunet import InputError, read_scan
from napari_transgunet.models.figure import save_figure
from napari_transgunet.projects.exporting import export
from napari_transgunet.scans.blanking import Blank
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.scan import Scan
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import find_labels, read_examples
from napari_transgunet.trainer.recipe import Source
from tests.projects.making import card, contents, paint, problems, result
from tests.scans.builders import counting, image, item, save, series, slices


def trained_on(folder):
    labels = find_labels([Source()], folder)
    return labels, list(read_examples([Source()], folder, [label.id for label in labels]))


def ultrasound(path, pixels, **attributes):
    region = item(
        RegionLocationMinX0=2, RegionLocationMaxX1=17, RegionLocationMinY0=4, RegionLocationMaxY1=15
    )
    attributes = {"SequenceOfUltrasoundRegions": [region]} | attributes
    kind = {"Modality": "US", "SOPClassUID": uid.UltrasoundImageStorage}
    photometric = "RGB" if pixels.shape[-1] == 3 else "MONOCHROME2"
    return save(path, image(pixels, photometric, **kind, **attributes))


@pytest.mark.parametrize("format", [None, "nifti", "seg.nrrd", "tiff", "dicom-seg", "rtstruct"])
def test_masks_lie_on_their_scans(empty, tmp_path, format):
    (case,) = empty.add(series(tmp_path / "ct", slices(counting())))
    work = empty.open(case.id)
    work.take(result(work, 0))
    paint(work, np.s_[1:3, 1:4, 0:2], 2)
    work.accept()
    assert not problems(export(empty, tmp_path / "out", format))
    ((name, record),) = json.loads((tmp_path / "out/provenance.json").read_text()).items()
    assert np.array_equal(read_mask(tmp_path / "out" / name, work.scan).array, work.mask)
    assert record["models"] == [{"name": "organs", "version": "a" * 64}]
    assert record["accepted_at"] == work.stamp(0).at.isoformat()
    assert record["accepted_by"] == ["first reader"]


def test_measurements_by_label_and_lesion(project, work, tmp_path):
    project.change_label(1, name="=1+1")
    paint(work, np.s_[0, 0, :2], 1)
    paint(work, (3, 5, 4), 1)
    assert not problems(export(project, tmp_path / "out", "csv"))
    text = (tmp_path / "out/measurements.csv").read_text("utf-8-sig")
    rows = [(x["name"], x["lesion"], x["size"]) for x in csv.DictReader(text.splitlines())]
    assert rows == [
        ("'=1+1", "all", "0.00225"),
        ("'=1+1", "1", "0.0015"),
        ("'=1+1", "2", "0.00075"),
        ("spleen", "all", "0"),
    ]


def test_masks_never_replace_scans(project, work, tmp_path):
    paint(work, (0, 0, 0), 1)
    before = contents(tmp_path / "scans")
    assert "one of the scans" in problems(export(project, tmp_path / "scans"))[0]
    assert before.items() <= contents(tmp_path / "scans").items()


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("format", ["training", "nnunet"])
def test_the_trainer_reads_back_only_what_was_accepted(empty, tmp_path, format, axis):
    (case,) = empty.add(series(tmp_path / "ct", slices(counting())))
    work = empty.open(case.id)
    ids = np.array([0, 3, 8])[counting() % 3]
    np.moveaxis(ids, axis, 0)[3] = 0
    work.take(result(work, ids, card(liver=3, ignore=8)))
    work.accept([0, 3], axis)
    work.accept(1, axis, ids=[3])
    assert not problems(export(empty, tmp_path / "out", format))
    labels, (example,) = trained_on(tmp_path / "out")
    assert [label.name for label in labels] == ["liver", "ignore (label)"]
    expected = np.moveaxis(np.searchsorted([0, 3, 8], ids), axis, 0)
    assert np.array_equal(example.classes[[0, 3]], expected[[0, 3]])
    assert np.array_equal(example.classes[1] == 1, expected[1] == 1)
    if format == "nnunet":
        assert (example.classes[1][expected[1] != 1] == IGNORED).all()
        assert (example.classes[2] == IGNORED).all()
    else:
        assert example.known[:4].tolist() == [[1, 1], [1, 0], [0, 0], [1, 1]]
    there = np.argwhere(example.scan.array == 37)
    assert np.allclose(example.scan.to_lps(there), work.scan.to_lps([1, 1, 2]), atol=1e-3)


@pytest.mark.parametrize("format", ["training", "nnunet"])
def test_a_training_set_names_nobody(empty, tmp_path, format):
    empty.add(series(tmp_path / "SECRET1", slices(counting(), at=[0, 1, 2, 5])))
    empty.add(series(tmp_path / "SECRET2", slices(counting() + 1, SeriesDescription="SECRET")))
    empty.add(series(tmp_path / "SECRET3", slices(counting() + 2, PatientID="SECRET")))
    empty.reviewer = "SECRET"
    for case in empty.cases:
        paint(empty.open(case.id), (0, 0, 0), 1)
        empty.open(case.id).accept()
        empty.set_note(case.id, "SECRET")
    assert not problems(export(empty, tmp_path / "out", format))
    for path, content in contents(tmp_path / "out").items():
        text = path.name.encode() + (gzip.decompress(content) if path.suffix == ".gz" else content)
        assert not any(word in text for word in (b"SECRET", b"ID-4711", b"ller^", b"1.2.3"))
    names = [example.scan.name.removesuffix("_0000") for example in trained_on(tmp_path / "out")[1]]
    assert (len(names), len({name.split("_")[0] for name in names})) == (3, 2)
    key = csv.DictReader((empty.folder / "key.csv").read_text("utf-8-sig").splitlines())
    assert {row["pseudonym"] for row in key} == set(names)


@pytest.mark.parametrize("format", ["training", "nnunet"])
@pytest.mark.parametrize("shape", [(20, 24), (20, 24, 3), (2, 20, 24, 3)])
def test_burnt_in_names_are_blanked(empty, tmp_path, shape, format):
    pixels = np.full(shape, 200, np.uint8)
    grid = shape[:-1] if shape[-1] == 3 else shape
    pixels.reshape(-1, 20, 24, pixels.size // np.prod(grid))[:, 10, 10] = 0
    (case,) = empty.add(ultrasound(tmp_path / "us.dcm", pixels))
    empty.set_blanks([Blank.around([[4, 2], [5, 6]], (20, 24))])
    empty.add_label("cyst")
    empty.open(case.id).accept()
    assert not problems(export(empty, tmp_path / "out", format))
    shown = np.zeros((20, 24), bool)
    shown[4:16, 2:18], shown[4:6, 2:7], shown[10, 10] = True, False, False
    (example,) = trained_on(tmp_path / "out")[1]
    array = example.scan.array.max(-1) if example.scan.is_rgb else example.scan.array
    assert array.shape == grid
    assert (array == 200 * shown).all()


def test_a_figure_shows_nothing_of_what_is_blanked(tmp_path, abdomen):
    scan = read_scan(ultrasound(tmp_path / "us.dcm", counting((20, 24), np.uint8)))
    segmented, figures = abdomen.segment(scan), []
    for name in ("a.png", "b.png"):
        blanks = [Blank.around([[8, 8], [9, 12]], (20, 24))]
        save_figure(segmented, tmp_path / name, window=(0, 255), blanks=blanks)
        figures.append(np.asarray(Image.open(tmp_path / name)))
        scan.array[:4] = scan.array[8:10, 8:13] = 255
    assert np.array_equal(*figures)


def test_an_ultrasound_with_no_region_gets_a_warning(empty, tmp_path):
    path = ultrasound(
        tmp_path / "us.dcm", counting((9, 9), np.uint8), SequenceOfUltrasoundRegions=[]
    )
    empty.add_label()
    empty.open(empty.add(path)[0].id).accept()
    (step,) = export(empty, tmp_path / "out", "training")
    assert "burnt-in names" in step.note


def test_no_truth_or_a_used_folder_is_refused(project, work, tmp_path):
    work.accept()
    with pytest.raises(InputError, match="empty folder"):
        list(export(project, tmp_path / "scans", "training"))
    project.set_flag(work.id, True)
    with pytest.raises(InputError, match="Nothing is accepted"):
        list(export(project, tmp_path / "out", "training"))


def test_a_score_report_is_blanked_outside_the_ultrasound_region(transgunet, tmp_path):
    pixels = np.full((20, 24), 255, np.uint8)
    pixels[4:16, 2:18] = 0
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    ultrasound(tmp_path / "images/us.dcm", pixels)
    Image.fromarray(np.eye(20, 24, dtype=np.uint8)).save(tmp_path / "masks/us.png")
    masks, page = tmp_path / "masks", tmp_path / "report.html"
    assert transgunet("evaluate", "--pred", masks, "--truth", masks, "--report", page)[0] == 0
    (picture,) = re.findall(r"jpeg;base64,([^\"]+)", page.read_text(encoding="utf-8"))
    assert np.ptp(Image.open(io.BytesIO(base64.b64decode(picture)))) == 0


def test_a_mask_never_replaces_a_scan_whose_name_differs_only_in_case(empty, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    for name in ("x.jpg", "X.PNG"):
        Image.new("L", (3, 2), 90).save(folder / name)
    case, _ = empty.add(folder / "x.jpg") + empty.add(folder / "X.PNG")
    if not (folder / "x.png").exists():
        (folder / "x.png").hardlink_to(folder / "X.PNG")  # As a disk that ignores case has it.
    paint(empty.open(case.id), (0, 0), 1)
    (problem,) = problems(export(empty, folder))
    assert "one of the scans" in problem


def test_any_name_gives_a_file_that_every_system_can_hold(empty, tmp_path):
    names = ["\U0001f600" * 100, "aux .x", "CONIN$", "a:b?. "]
    for number, name in enumerate(names):
        paint(empty.work_on(Scan(counting() + number, Geometry.unplaced((4, 6, 5)), name)), 0, 1)
    assert not problems(export(empty, tmp_path / "out"))
    written = {path.name.removesuffix(".nii.gz") for path in (tmp_path / "out").glob("*.gz")}
    assert written == {names[0][:57], "_aux .x", "_CONIN$", "a_b_"}
