import errno
import os
from pathlib import Path

import pytest

from napari_transgunet import InputError, files


def write(path):
    with files.atomic_write(path) as draft:
        draft.write_text("new")


@pytest.mark.parametrize(("refusals", "left"), [(2, "new"), (99, "old")])
def test_a_file_that_windows_has_open_is_waited_for(tmp_path, monkeypatch, refusals, left):
    path, replace, said = tmp_path / "a.csv", Path.replace, ""
    path.write_text("old")
    tries = iter(range(refusals))

    def busy(draft, target):
        if next(tries, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", busy)
    monkeypatch.setattr(files, "_PAUSES_S", [0] * 5)
    try:
        write(path)
    except InputError as error:
        said = str(error)
    assert ("close it in other programs" in said) == (left == "old")
    assert (path.read_text(), list(tmp_path.iterdir())) == (left, [path])


def test_a_draft_has_the_permissions_of_its_folder(tmp_path):
    (tmp_path / "plain").mkdir()
    with files.atomic_write(tmp_path / "a") as draft:
        draft.touch()
        assert draft.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_full_disk_names_its_remedy(tmp_path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="free some space"):
        write(tmp_path / "a")
