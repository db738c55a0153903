"""Finding scans and their work again, the worklist, and jobs on many cases."""

import gc
import shutil
import sys
import weakref

import numpy as np
import pytest

from napari_transgunet import InputError, read_scan
from napari_transgunet.projects import home, jobs, library
from napari_transgunet.projects.importing import import_mask, import_masks
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.sources import ScanMissing
from napari_transgunet.projects.worklist import next_case, ordered
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.writing import write_mask
from tests.projects.making import SHAPE, card, link, paint, problems, result, scans, stored
from tests.scans.builders import AXIAL, counting, nifti, series, slices


def test_adding_reads_nothing_and_lists_nothing_twice(project, tmp_path):
    (tmp_path / "scans/broken.nii").write_bytes(b"not read yet")
    assert [case.name for case in project.add(tmp_path / "scans")] == ["broken"]
    project.remove(project.cases[-1].id)
    assert len(project.cases) == 2


def test_a_project_moves_with_or_without_its_scans(project, work, tmp_path):
    paint(work, (0, 1, 2), 1)
    project.close()
    (tmp_path / "far").mkdir()
    shutil.move(tmp_path / "scans", tmp_path / "far")
    for old, new in [("project", "far/project"), ("far/project", "alone")]:
        with Project(shutil.move(tmp_path / old, tmp_path / new)) as moved:
            assert moved.open(work.id).mask[0, 1, 2] == 1


def test_relinking_goes_by_content_even_where_names_are_swapped(project, tmp_path):
    ids = [case.id for case in project.cases]
    for number, id in enumerate(ids):
        paint(project.open(id), (number, 0, 0), 1)
    project.flush()
    (tmp_path / "new").mkdir()
    for number in (0, 1):
        (tmp_path / f"scans/scan{number}.nii.gz").rename(tmp_path / f"new/scan{1 - number}.nii.gz")
    with pytest.raises(ScanMissing, match="relink"):
        project.open(ids[0])
    with pytest.raises(ScanMissing, match="no longer the scan"):
        project.relink(ids[0], tmp_path / "new/scan0.nii.gz")
    assert not problems(jobs.relink(project, tmp_path / "new"))
    for number, id in enumerate(ids):
        work = stored(project, id)
        assert (work.scan.array[0, 0, 0], work.mask[number, 0, 0]) == (number, 1)


def test_a_replaced_scan_does_not_get_the_old_mask(project, work, tmp_path):
    paint(work, (0, 0, 0), 1)
    path = nifti(tmp_path / "scans/scan0.nii.gz", counting()[::-1])
    with pytest.raises(ScanMissing):
        stored(project, work.id)
    assert not project.work_on(read_scan(path)).mask.any()


def test_the_same_voxels_elsewhere_in_the_patient_are_another_case(project, work, tmp_path):
    assert project.work_on(read_scan(nifti(tmp_path / "copy.nii", counting()))) is work
    mirrored = nifti(tmp_path / "mirrored.nii", counting(), np.diag([-1, 1, 1, 1]) @ AXIAL)
    assert project.work_on(read_scan(mirrored)) is not work


def test_a_scan_with_no_file_keeps_its_edits(empty):
    scan = Scan(counting(dtype=np.float32), Geometry.from_affine(SHAPE, AXIAL), "layer", "CT")
    work = empty.work_on(scan)
    assert not empty.cases
    paint(work, (1, 2, 3), 1)
    again = stored(empty, work.id)
    assert np.array_equal(again.scan.array, scan.array)
    assert np.allclose(again.scan.geometry.affine, AXIAL)
    assert Project(empty.folder, read_only=True).work_on(scan).mask[1, 2, 3] == 1


def test_each_chosen_series_is_a_case_of_one_patient(empty, tmp_path):
    series(tmp_path / "study", slices(counting(), at=[0, 1, 2, 5]))
    series(tmp_path / "study", slices(counting() + 1, SeriesInstanceUID="1.2.3.5"), "B{}")
    (case,) = empty.add(tmp_path / "study")
    with pytest.raises(ChoiceNeeded) as need:
        empty.open(case.id)
    chosen = empty.choose(case.id, [choice.options for choice in need.value.choices])
    for case in chosen:
        paint(empty.open(case.id), (3, 1, 1), 1)
        assert stored(empty, case.id).mask[3, 1, 1] == 1
    assert len({case.group for case in empty.cases}) == 1
    assert b"ID-4711" not in (empty.folder / "project.json").read_bytes()


def test_one_of_several_series_opened_in_the_viewer_is_found_again(empty, tmp_path):
    series(tmp_path / "study", slices(counting()))
    series(tmp_path / "study", slices(counting() + 1, SeriesInstanceUID="1.2.3.5"), "B{}")
    work = empty.work_on(read_scan(tmp_path / "study", series=2))
    paint(work, (0, 0, 0), 1)
    assert np.array_equal(stored(empty, work.id).scan.array, work.scan.array)


def test_default_projects_and_finding_earlier_work(tmp_path, monkeypatch):
    monkeypatch.setattr(home, "_home", lambda: tmp_path / "home")
    scan = read_scan(nifti(tmp_path / "a.nii", counting()))
    with library.default_project(card()) as first, library.default_project(card()) as second:
        first.work_on(scan).propose(np.ones(scan.array.shape, np.uint8))
        first.flush()
        assert not (tmp_path / "home").exists()
        for project, value in ((first, 0), (second, 1)):
            work = project.work_on(scan)
            work.paint(np.array([[0, 0, 0]]), np.array([value]))
            project.flush()
        assert first.folder != second.folder
    with library.default_project(card()) as again, library.default_project(card(x=1)) as other:
        assert again.folder == first.folder
        assert [label.name for label in other.labels] == ["x"]
    renamed = (tmp_path / "a.nii").rename(tmp_path / "b.nii")
    assert set(library.find_work(read_scan(renamed))) == {first.folder, second.folder}


def test_orders_and_the_next_case(project, work, tmp_path):
    project.add(nifti(tmp_path / "scan10.nii", counting() + 10))
    project.add(nifti(tmp_path / "scan9.nii", counting() + 9))
    other = project.open(project.cases[1].id)
    work.take(result(work, 1, uncertainty=0.1))
    other.take(result(other, 1, uncertainty=0.7))

    def names(order):
        return [case.name.removeprefix("scan") for case in ordered(project.cases, order)]

    assert names("name") == ["0", "1", "9", "10"]
    assert names("most uncertain first") == ["1", "0", "9", "10"]
    work.accept()
    project.set_flag(other.id, True)
    assert names("state") == ["1", "9", "10", "0"]
    assert next_case(project.cases, project.cases[-1].id).name == "scan10"


def test_segment_all_can_stop_resume_and_pass_a_bad_file(empty, tmp_path, abdomen):
    (tmp_path / "a.nii").write_bytes(b"broken")
    for name in "bc":
        nifti(tmp_path / f"{name}.nii", counting((2, 6, 5)) + ord(name))
    for name in "abc":
        empty.add(tmp_path / f"{name}.nii")
    steps = jobs.segment_all(empty, abdomen)
    assert "a.nii" in next(steps).problem
    steps.close()
    assert [case.state for case in empty.cases] == ["new"] * 3
    assert len(problems(jobs.segment_all(empty, abdomen))) == 1
    assert [case.state for case in empty.cases] == ["new", "segmented", "segmented"]
    assert empty.cases[1].summary.models[0].version == abdomen.card.weights_sha256


def test_a_case_leaves_memory_once_it_is_saved(project):
    gc.disable()
    try:
        work = project.open(project.cases[0].id)
        paint(work, (0, 0, 0), 1)
        left = weakref.ref(work.scan)
        del work
        project.flush()
        assert left() is None
    finally:
        gc.enable()


def test_masks_beside_their_scans_are_imported_but_never_over_corrections(project, tmp_path):
    for number in (0, 1):
        nifti(tmp_path / f"scans/scan{number}_mask.nii", (counting() == 7).astype(np.uint8) * 2)
    project.add(tmp_path / "scans")
    first, second = (project.open(case.id) for case in project.cases[:2])
    paint(second, (3, 3, 3), 1)
    (problem,) = problems(import_masks(project, tmp_path / "scans"))
    assert "scan1 holds corrections" in problem
    assert len(project.cases) == 2
    first.take(result(first, 2))
    assert np.array_equal(first.mask, (counting() == 7) * 2)
    assert not first.known([2]).any()


def test_imported_labels_go_by_name_and_a_misfit_changes_nothing(project, work, tmp_path):
    labels = (Label.numbered(1, "spleen"), Label.numbered(2, "cyst"))
    write_mask(Mask(counting() % 3, labels), work.scan, tmp_path / "m.seg.nrrd")
    import_mask(work, tmp_path / "m.seg.nrrd")
    with pytest.raises(InputError, match="does not fit"):
        import_mask(work, nifti(tmp_path / "m.nii", np.ones((9, 9, 9), np.uint8)))
    assert work.mask[0, 0, :3].tolist() == [0, 2, 3]
    assert project.label(3).name == "cyst"
    work.undo()
    assert project.case(work.id).state == "new"


def test_a_time_point_of_one_of_several_series_is_chosen_and_relinked(empty, tmp_path):
    series(tmp_path / "study", slices(counting()))
    for time in (1, 2):
        tags = {"SeriesInstanceUID": "1.2.3.5", "TemporalPositionIdentifier": time}
        series(tmp_path / "study", slices(counting() + time, **tags), f"T{time}_{{}}")
    (case,) = empty.add(tmp_path / "study")
    for _ in ("series", "time point"):
        with pytest.raises(ChoiceNeeded) as need:
            empty.open(case.id)
        empty.choose(case.id, [need.value.choices[-1].options])
    assert np.array_equal(empty.open(case.id).scan.array, counting() + 2)
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    assert not any(step.problem for step in jobs.relink(empty, moved))
    assert np.array_equal(stored(empty, case.id).scan.array, counting() + 2)


def test_a_project_behind_a_link_moves_with_its_scans(tmp_path):
    (tmp_path / "disk/study").mkdir(parents=True)
    link(tmp_path / "shortcut", tmp_path / "disk/study")
    with Project(tmp_path / "shortcut/project", create=True) as project:
        project.add(scans(tmp_path / "shortcut/scans"))
    moved = (tmp_path / "disk/study").rename(tmp_path / "moved")
    assert not jobs.missing(Project(moved / "project", read_only=True))


def test_a_user_with_no_name_can_accept(project, work, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(sys.modules, "pwd", None)
    del project.reviewer
    work.accept()
    assert work.stamp(0).by == "unknown"


def test_unknown_voxels_are_not_imported_as_a_structure(work, tmp_path):
    (tmp_path / "labels.json").write_text('{"1": "liver", "2": "ignore"}')
    with pytest.raises(InputError, match="unknown"):
        import_mask(work, nifti(tmp_path / "m.nii", np.full(SHAPE, 2, np.uint8)))
    assert not work.mask.any()
