"""Writes that really fail part-way, under the system's limit on the size of a file."""

from contextlib import contextmanager

import numpy as np
import pytest

from napari_transgunet import InputError
from napari_transgunet.projects.exporting import EXPORTS, export
from napari_transgunet.projects.importing import import_masks
from napari_transgunet.projects.project import Project
from tests.projects.making import contents, paint, problems, stored
from tests.scans.builders import counting, nifti, series, slices

resource = pytest.importorskip("resource")


@contextmanager
def full_disk(room=40):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_an_acceptance_waits_for_room(project, work):
    paint(work, (0, 0, 0), 1)
    project.flush()
    with full_disk():
        work.accept()
        with pytest.raises(InputError, match="Cannot write"):
            project.flush()
        earlier = Project(project.folder, read_only=True).open(work.id)
    assert (earlier.mask.sum(), earlier.known().any()) == (1, False)
    assert stored(project, work.id).known().all()


def test_an_import_stops_and_keeps_what_it_read(project, tmp_path):
    (tmp_path / "masks").mkdir()
    for number in (0, 1):
        nifti(tmp_path / f"masks/scan{number}.nii", np.uint8(counting() == 7))
    project.flush()
    with full_disk(), pytest.raises(InputError, match="Cannot write"):
        list(import_masks(project, tmp_path / "masks"))
    assert [stored(project, case.id).mask.sum() for case in project.cases] == [1, 0]


def test_a_copy_that_fails_leaves_the_project_where_it_was(project, work, tmp_path):
    paint(work, (0, 0, 0), 1)
    project.flush()
    with full_disk():
        paint(work, (1, 1, 1), 1)
        with pytest.raises(InputError, match="Cannot copy"):
            project.save_as(tmp_path / "copy")
    assert project.folder.name == "project"
    project.save_as(tmp_path / "copy")
    assert stored(project, work.id).mask.sum() == 2


@pytest.mark.parametrize("format", EXPORTS)
def test_an_export_leaves_whole_files_or_none(empty, tmp_path, format):
    shape = (1 if format == "png" else 3, 40, 40)
    noise = np.random.default_rng(0).integers(3, size=shape)
    (case,) = empty.add(series(tmp_path / "scan", slices(noise.astype(np.int16))))
    work = empty.open(case.id)
    paint(work, ..., noise.reshape(work.mask.shape))
    work.accept()
    empty.flush()
    assert not problems(export(empty, tmp_path / "out", format))
    before = contents(tmp_path)
    is_set = format in ("training", "nnunet")
    written = contents(tmp_path / "out")
    main = [path for path in written if path.suffix not in (".csv", ".json")] or written
    largest = max(len(written[path]) for path in main)
    for room in (40, largest - 60):
        out = tmp_path / (f"out{room}" if is_set else "out")
        with full_disk(room), pytest.raises(InputError, match=r"^Cannot write [^\n]*\.$"):
            list(export(empty, out, format))
        for path, content in contents(out).items():
            assert content == before[tmp_path / "out" / path.relative_to(out)]
    assert before == {path: path.read_bytes() for path in before}
