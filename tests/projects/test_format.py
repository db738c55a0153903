"""Stored projects open whole, and a strange one can do no harm."""

import gzip
import json
import os
import tracemalloc

import numpy as np
import pytest

from napari_transgunet import InputError
from napari_transgunet.projects import home, importing, jobs, versions
from napari_transgunet.projects.acceptance import HELD
from napari_transgunet.projects.exporting import export
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.sources import ScanMissing
from tests.projects.making import change, contents, link, paint, problems, stored_copy
from tests.scans.builders import nifti


@pytest.fixture
def folder(tmp_path):
    return stored_copy(tmp_path / "copy")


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
    work = project.open(id)
    link(folder / "cases" / id, tmp_path / "outside")
    paint(work, (0, 0, 0), 1)
    with pytest.raises(InputError, match="is a link"):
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


@pytest.mark.parametrize("revisions", [{}, {"review": 1, "edited": 1, "original": 1, "masc": 1}])
def test_a_case_that_lost_its_numbers_is_not_opened_empty_and_saved_over(folder, revisions):
    change(folder, lambda manifest: manifest["cases"][0].update(revisions=revisions))
    with pytest.raises(InputError, match="lost the numbers"):
        Project(folder)


def test_odd_but_valid_values_do_not_stop_saving(folder):
    last = 10**12 - 1
    review = folder / "cases/0843dfee46b2/review.1.json"
    review.rename(review.with_name(f"review.{last}.json"))
    review.with_name("mask.2.nii.gz").mkdir()
    change(folder, lambda manifest: manifest["cases"][0]["revisions"].update(review=last))
    change(folder, lambda manifest: [x.update(keys=1) for x in (manifest, *manifest["cases"])])
    with Project(folder) as project:
        paint(project.open("0843dfee46b2"), (0, 0, 4), 1)
    assert Project(folder, read_only=True).open("0843dfee46b2").mask[0, 0].tolist() == [
        1,
        1,
        0,
        2,
        1,
    ]


def test_two_cases_never_share_their_files_through_a_link(folder):
    link(folder / "cases/9c08cde99f1d", folder / "cases/0843dfee46b2")
    with pytest.raises(InputError, match="is a link"):
        Project(folder, read_only=True).open("9c08cde99f1d")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipes_hold_up_neither_opening_nor_copying(folder, tmp_path):
    for name in (".draft-1", "notes"):
        os.mkfifo(folder / name)
    with Project(folder) as project:
        project.save_as(tmp_path / "a/b/c")
        assert project.open(project.cases[0].id).mask.any()  # Its scan is found from there too.


@pytest.mark.parametrize("what", ["items", "faults", "nesting", "mask", "kept scan"])
def test_a_small_file_cannot_ask_for_much_memory(folder, what):
    texts = {
        "items": b'{"format": 1, "cases": [], "later": [%s[]]}' % (b"[]," * 2_100_000),
        "faults": b'{"format": 1, "cases": [%s0]}' % (b"0," * 190_000),
        "nesting": b'{"format": 1, "cases": [], "later": %s}' % (b"[" * 100_000),
    }
    if what in texts:
        (folder / "project.json").write_bytes(texts[what])
    elif what == "mask":
        with (folder / "cases/0843dfee46b2/mask.1.nii.gz").open("ab") as file:
            file.write(gzip.compress(bytes(1 << 20)) * 1000)
    else:
        with (folder / "cases/a983de3d8d1b/scan.npy").open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
            np.lib.format.write_array_header_1_0(file, header)

    def open_all():
        project = Project(folder, read_only=True)
        return [project.open(case.id) for case in project.cases]

    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="cannot be used"):
            open_all()
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(
    os.name == "nt", reason="only elsewhere is //folder a local stand-in for a host"
)
def test_another_computer_is_not_looked_at_until_the_user_chooses_it(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(home, "_home", lambda: tmp_path / "home")
    monkeypatch.setattr(home, "_allowed", set())
    far, looked = f"/{folder.parent}/scans", []
    change(folder, lambda manifest: manifest.update(model=far))
    for number, name in [(0, "scan0"), (2, "scan1")]:
        source = dict.fromkeys(("path", "relative"), f"{far}/{name}.nii.gz")
        change(folder, lambda manifest, n=number, x=source: manifest["cases"][n].update(source=x))
    (tmp_path / "masks").mkdir()
    nifti(tmp_path / "masks/scan1.nii", np.ones((4, 6, 5), np.uint8))
    with Project(folder) as project:
        case = project.cases[0]
        with pytest.MonkeyPatch.context() as patch:
            for name in ("stat", "lstat"):
                real = getattr(os, name)
                patch.setattr(os, name, lambda x, f=real, **k: looked.append(str(x)) or f(x, **k))
            with pytest.raises(ScanMissing, match="if you trust it"):
                project.open(case.id)
            with pytest.raises(ScanMissing, match="if you trust it"):
                project.choose(project.cases[2].id, [{"volume": 0}])
            with pytest.raises(InputError, match="if you trust it"):
                versions.checked_current(project)
            assert (versions.current(project), project.scan_paths()) == (None, [])
            assert len(jobs.missing(project)) == 2
            assert problems(export(project, tmp_path / "out"))
            assert problems(importing.import_masks(project, tmp_path / "masks"))
        assert looked
        assert not [path for path in looked if "/scans" in path]
        assert not problems(jobs.relink(project, far))
        home._allowed.clear()  # As in the next run of the program.
        assert project.open(case.id).mask.any()
