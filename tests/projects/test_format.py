"""Stored projects open whole, and a strange one can do no harm."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from napari_transgunet import InputError
from napari_transgunet.projects.acceptance import HELD
from napari_transgunet.projects.exporting import export
from napari_transgunet.projects.project import Project
from tests.projects.making import contents, paint, problems
from tests.scans.builders import nifti


@pytest.fixture
def folder(tmp_path):
    """Written by the first release. Never write it anew; add one for each new format."""
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy") / "project"


def change(folder, edit):
    manifest = json.loads((folder / "project.json").read_text("utf-8"))
    edit(manifest)
    (folder / "project.json").write_text(json.dumps(manifest))


def test_format_1_opens_whole(folder):
    with Project(folder) as project:
        volume, layer, unopened = project.cases
        assert [case.state for case in project.cases] == ["edited", "flagged", "new"]
        assert [(x.id, x.name, x.locked) for x in project.labels] == [
            (1, "Leber", False),
            (2, "spleen", True),
        ]
        assert (volume.note, volume.summary.uncertainty) == ("größer?", 0.5)
        assert volume.summary.models[0].name == "organs"
        assert project.blanks_for(unopened.id)[0].box((4, 6, 5)) == np.s_[0:4, 0:1, 0:5]
        work = project.open(volume.id)
        assert (work.original == [1, 1, 0, 2, 0]).all()
        assert np.argwhere(work.mask != work.original).tolist() == [[1, 2, 0]]
        assert np.argwhere(work.edited).tolist() == [[1, 2, 0]]
        assert work.known([1, 2]).T.tolist() == [[1, 0, 0, 0], [1, 1, 0, 1]]
        assert work.stamp(0).by == "first reader"
        assert work.unseen == [1, 2, 3]
        assert work.state.acceptance.table[1, 1] == HELD
        assert project.open(layer.id).mask.tolist() == [[0, 1, 0], [0, 0, 0]]
        assert project.open(layer.id).scan.array.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_newer_format_is_refused_untouched(folder):
    change(folder, lambda manifest: manifest.update(format=2, cases="elsewhere"))
    before = contents(folder)
    with pytest.raises(InputError, match="update napari-transgunet"):
        Project(folder, create=True)
    assert contents(folder) == before


def test_unknown_fields_survive_a_save(folder):
    change(folder, lambda manifest: [x.update(later=7) for x in (manifest, manifest["cases"][0])])
    with Project(folder) as project:
        paint(project.open(project.cases[0].id), (0, 0, 4), 1)
        project.add_label()
    manifest = json.loads((folder / "project.json").read_text("utf-8"))
    assert manifest["later"] == manifest["cases"][0]["later"] == 7


@pytest.mark.parametrize(
    "fields",
    [{"id": "../../outside"}, {"revisions": {"mask": "../1"}}, {"source": {"options": {"a": 1}}}],
)
def test_a_bad_case_is_refused(folder, fields):
    change(folder, lambda manifest: manifest["cases"][0].update(fields))
    with pytest.raises(InputError, match="cannot be used"):
        Project(folder)


def test_a_name_cannot_lead_an_export_astray(folder, tmp_path):
    change(folder, lambda manifest: manifest["cases"][0].update(name="../../up"))
    assert not problems(export(Project(folder, read_only=True), tmp_path / "a/b/out"))
    assert {path.parent.name for path in contents(tmp_path / "a")} == {"out"}


def test_a_link_out_of_the_project_is_not_written_through(folder, tmp_path):
    (tmp_path / "outside").mkdir()
    project = Project(folder)
    id = project.cases[2].id
    (folder / "cases" / id).symlink_to(tmp_path / "outside")
    paint(project.open(id), (0, 0, 0), 1)
    with pytest.raises(InputError, match="link out of the project"):
        project.flush()
    project.close(discard=True)
    assert not contents(tmp_path / "outside")


@pytest.mark.parametrize("how", ["other grid", "cut short", "missing", "pickle"])
def test_a_damaged_file_is_named_and_never_shown_as_an_empty_mask(folder, how):
    project = Project(folder, read_only=True)
    case = project.cases[how == "pickle"]
    (path,) = folder.glob(f"cases/{case.id}/{'scan.npy' if how == 'pickle' else 'mask.*'}")
    if how == "other grid":
        nifti(path, np.zeros((4, 5, 6), np.uint8))
    elif how == "cut short":
        path.write_bytes(path.read_bytes()[:-30])
    elif how == "missing":
        path.unlink()
    else:
        np.save(path, np.array([[print] * 3] * 2))
    with pytest.raises(InputError, match=path.name):
        project.open(case.id)


def test_a_folder_with_other_files_does_not_become_a_project(folder):
    with pytest.raises(InputError, match="empty folder"):
        Project(folder.parent, create=True)
