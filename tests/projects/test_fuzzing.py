"""Whatever is done to a stored project, using it gives a result or one sentence, and no harm."""

import gzip
import json
import os
import shutil
import tracemalloc
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_transgunet import InputError
from napari_transgunet.projects import jobs, versions, worklist
from napari_transgunet.projects.exporting import export
from napari_transgunet.projects.project import Project
from tests.projects.making import change, contents, link, paint, problems, stored_copy

STORED = Path(__file__).with_name("format-1") / "project"
FILES = sorted(path.relative_to(STORED).as_posix() for path in contents(STORED))
LATER = [
    *("cases", "cases/9c08cde99f1d", "cases/0843dfee46b2/mask.2.nii.gz", ".lock", ".draft-1"),
    *("key.csv", "models", "models/1", "models/1/card.json"),
]
"""Folders, and files that a project may come to have."""
OUTSIDE = "<the absolute path of a folder outside>"
ODD = [
    *(None, True, 0, -1, 1, 2, 255, 256, 10**12 - 1, 2**63, 10**400, 1e308, 1e-320, float("nan")),
    *("", ".", "..", "../../outside", "..\\..\\outside", OUTSIDE, "a\0b", "\U0001f600" * 300),
    *("NUL", "models/1", "models/../..", "=1+1", "0843dfee46b2", "9999-12-31T23:59:59-23:59"),
    *([], {}, [10**6] * 3, [[0, 10**30]], [[0, 0, 0]] * 3, json.loads("[" * 190 + "]" * 190)),
]
NAMES = ["keys", "self", "but", "fields", "state", "model_dump", "__class__", "3", "later"]


def places(value, above=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*above, key)
            yield from places(value[key], (*above, key))


PLACES = [
    (name, place)
    for name in FILES
    if name.endswith(".json")
    for place in places(json.loads((STORED / name).read_bytes()))
]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Makes a fresh project, with its scans and a folder that is none of its business beside it."""

    def make():
        root = tmp_path_factory.mktemp("fuzz")
        (root / "outside").mkdir()
        (root / "outside" / "mask.1.nii.gz").write_bytes(b"precious")
        return stored_copy(root / "copy"), root / "outside"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        use(*make())  # So that imports count towards no peak.
        yield make


@contextmanager
def sentence():
    try:
        yield
    except InputError as error:
        message = str(error)
        assert message.endswith("."), message
        assert "Saving failed" not in message


def use(folder, outside):
    root, painted, project = outside.parent, [], None
    before = contents(root)
    tracemalloc.start()
    try:
        with sentence():
            project = Project(folder)
        if project:
            painted = review(project, root)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        if project:
            project.close(discard=True)
    after = contents(root)
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    own = [folder, root / "out", root / "rescued"] if project else []
    assert all(any(map(path.is_relative_to, own)) for path in changed)
    for id, mask in painted:
        assert Project(project.folder, read_only=True).open(id).mask.tolist() == mask
    unopened = (path for path in changed if path.parent.parent == folder / "cases")
    assert {path.parent.name for path in unopened} <= {id for id, _ in painted}
    return peak


def review(project, root):
    painted = []
    for order in worklist.ORDERS:
        worklist.ordered(project.cases, order)
    jobs.missing(project), versions.current(project), versions.listed(project)
    for case in project.cases:
        with sentence():
            work = project.open(case.id)
            paint(work, (0,) * work.mask.ndim, 7)
            work.accept()
            painted.append((case.id, work.mask.tolist()))
    try:
        project.flush()
    except InputError:
        project.save_as(root / "rescued")
    for format in ("nifti", "training"):
        with sentence():
            steps = export(project, root / "out" / format, format)
            assert all(problem.endswith(".") for problem in problems(steps))
    return painted


@settings(max_examples=40)
@given(
    st.sampled_from(PLACES), st.sampled_from(["set", "set", "drop", *NAMES]), st.sampled_from(ODD)
)
def test_any_value_anywhere(copy, where, how, value):
    (folder, outside), (name, (*above, key)) = copy(), where

    def edit(fields):
        parent = reduce(getitem, above, fields)
        if how == "drop":
            del parent[key]
        else:
            is_added = how in NAMES and isinstance(parent, dict)
            parent[how if is_added else key] = str(outside) if value == OUTSIDE else value

    change(folder, edit, name)
    assert use(folder, outside) < 100e6


@settings(max_examples=15)
@given(st.sampled_from(FILES), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_any_bytes_anywhere(copy, name, share, noise, is_cut):
    folder, outside = copy()
    unpack, pack = (gzip.decompress, gzip.compress) if name.endswith(".gz") else (bytes, bytes)
    old = unpack((folder / name).read_bytes())
    start = int(share * len(old))
    rest = b"" if is_cut else old[start + len(noise) :]
    (folder / name).write_bytes(pack(old[:start] + noise + rest))
    assert use(folder, outside) < 100e6


@settings(max_examples=15)
@given(
    st.sampled_from([*FILES, *LATER]),
    st.sampled_from(["../../outside", "../../outside/mask.1.nii.gz", "cases/0843dfee46b2"])
    | st.sampled_from(["project.json", "a loop", "a folder", "a file", "a pipe"]),
)
def test_anything_in_place_of_a_file(copy, name, what):
    folder, outside = copy()
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if what.startswith("a ") and what != "a loop":
        makers = {"a folder": Path.mkdir, "a pipe": getattr(os, "mkfifo", Path.touch)}
        makers.get(what, Path.touch)(path)
    else:
        link(path, path if what == "a loop" else Path(os.path.normpath(folder / what)))
    assert use(folder, outside) < 100e6
