"""`transgunet export`, while the project is open in a window."""

import pytest

from napari_transgunet.projects.project import Project
from tests.projects.making import paint, scans


@pytest.fixture
def folder(tmp_path):
    with Project(tmp_path / "project", create=True) as project:
        for case in project.add(scans(tmp_path / "scans", 3))[:2]:
            paint(project.open(case.id), (0, 0, 0), 1)
        project.open(project.cases[0].id).accept()
        project.flush()
        yield project.folder


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ([], "measurements.csv provenance.json scan0.nii.gz scan1.nii.gz"),
        (["--accepted-only", "--format", "tiff"], "measurements.csv provenance.json scan0.tif"),
        (["--format", "training"], "images labels.json masks provenance.json"),
        (["--format", "nnunet"], "dataset.json imagesTr labelsTr provenance.json"),
    ],
)
def test_what_is_written(transgunet, folder, tmp_path, words, names):
    assert transgunet("export", folder, "--out", tmp_path / "out", *words)[0] == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == names.split()


def test_a_missing_scan_fails_alone(transgunet, folder, tmp_path):
    (tmp_path / "scans/scan0.nii.gz").unlink()
    status, _, errors = transgunet("export", folder, "--out", tmp_path / "out")
    assert (status, errors.count("\n")) == (1, 1)
    assert "relink" in errors
    assert (tmp_path / "out/scan1.nii.gz").exists()


def test_bad_input_is_one_sentence(transgunet, folder, tmp_path):
    assert "not a project" in transgunet("export", tmp_path, "--out", tmp_path / "out")[2]
    assert "nnunet" in transgunet("export", folder, "--out", tmp_path / "out", "--format", "x")[2]
    assert not (tmp_path / "out").exists()
