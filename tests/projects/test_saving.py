import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from napari_transgunet import InputError
from napari_transgunet.projects.folder import ProjectBusy
from napari_transgunet.projects.project import Project
from tests.projects.making import contents, paint, result, stored


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def fill_the_disk(patch, after=0):
    calls = iter(range(after))

    def fsync(_):
        if next(calls, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(os, "fsync", fsync)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_200_kills_lose_nothing_that_was_reported_saved(tmp_path):
    command = [sys.executable, "-m", "tests.projects.killing", tmp_path, "200"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    strokes, kills_during_a_save = map(int, run.stdout.split())
    assert strokes > 200
    assert kills_during_a_save > 20


def test_a_stroke_and_its_undoing_save_themselves(project, work):
    for change, count in [(lambda: paint(work, (1, 2, 3), 1), 1), (work.undo, 0), (work.redo, 1)]:
        change()
        wait_for(lambda: project.is_saved)
        assert Project(project.folder, read_only=True).open(work.id).mask.sum() == count


def test_closing_saves_even_a_stroke_that_was_never_reported(project, work):
    work.mask[2, 1, 0] = 2
    project.close()
    with Project(project.folder) as again:
        assert again.open(work.id).mask[2, 1, 0] == 2
    with pytest.raises(InputError, match="closed"):
        work.accept()


def test_other_programs_read_the_stored_mask_in_place(project, work):
    work.take(result(work, np.arange(5) % 3))
    paint(work, (3, 0, 1), 2)
    project.flush()
    (path,) = project.folder.glob("cases/*/mask.*.nii.gz")
    assert np.array_equal(np.asarray(nib.load(path).dataobj).T, work.mask)
    image = sitk.ReadImage(path)
    assert np.array_equal(sitk.GetArrayFromImage(image), work.mask)
    assert np.allclose(image.TransformIndexToPhysicalPoint((1, 0, 3)), work.scan.to_lps([3, 0, 1]))


@pytest.mark.parametrize("after", [0, 2, 4, 6])
def test_a_full_disk_keeps_the_last_copy_and_loses_nothing(project, work, after):
    paint(work, (0, 0, 0), 1)
    project.flush()
    with pytest.MonkeyPatch.context() as patch:
        fill_the_disk(patch, after)
        paint(work, (1, 1, 1), 1)
        with pytest.raises(InputError, match="No space left"):
            project.close()
        assert "No space left" in project.problem
        assert not project.is_saved
        assert Project(project.folder, read_only=True).open(work.id).mask.sum() == 1
    assert stored(project, work.id).mask.sum() == 2
    assert project.problem is None
    assert len(list(project.folder.glob("cases/*/*"))) == 3


def test_a_failed_save_is_tried_again_unasked(project, work):
    with pytest.MonkeyPatch.context() as patch:
        fill_the_disk(patch)
        paint(work, (1, 1, 1), 1)
        wait_for(lambda: project.problem)
    wait_for(lambda: project.is_saved)
    assert Project(project.folder, read_only=True).open(work.id).mask.sum() == 1


def test_a_second_window_may_only_read(project, work):
    paint(work, (0, 0, 0), 1)
    project.flush()
    with pytest.raises(ProjectBusy):
        Project(project.folder)
    reader = Project(project.folder, read_only=True)
    paint(work, (1, 0, 0), 1)
    project.flush()  # Deletes the files that the reader knows of.
    assert reader.open(work.id).mask.sum() == 2
    with pytest.raises(InputError, match="reading only"):
        reader.set_note(work.id, "lost")


def test_a_change_behind_the_lock_is_not_overwritten(project, work, tmp_path):
    paint(project.open(project.cases[1].id), (3, 3, 3), 2)
    work.take(result(work, 2))
    project.flush()
    manifest = project.folder / "project.json"
    manifest.write_text(manifest.read_text().replace('"note":""', '"note":"theirs"'))
    before = contents(project.folder / "cases") | {manifest: manifest.read_bytes()}
    paint(work, (0, 0, 0), 1)
    with pytest.raises(InputError, match="another program"):
        project.flush()
    project.save_as(tmp_path / "rescued")
    assert before == {path: path.read_bytes() for path in before}
    assert np.array_equal(stored(project, work.id).mask, work.mask)
    assert stored(project, work.id).original.all()
    assert stored(project, project.cases[1].id).mask[3, 3, 3] == 2


def test_broken_text_cannot_stop_saving(project, work):
    project.set_note(work.id, "half \ud83d")
    project.reviewer = "\udce9"
    work.accept()
    with pytest.raises(InputError, match="rename"):
        project.add("caf\udce9.nii", {"volume": 0})
    with pytest.raises(InputError, match="not valid"):
        project.change_label(1, name="\udce9")
    assert stored(project, work.id).opened_as.note == "half ?"
