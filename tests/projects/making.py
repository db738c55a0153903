"""Small scans, strokes and model results."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from napari_transgunet.projects.project import Project
from napari_transgunet.scans.labels import Label
from tests.scans.builders import counting, nifti

SHAPE = (4, 6, 5)


def scans(folder, count=2):
    folder.mkdir()
    for number in range(count):
        nifti(folder / f"scan{number}.nii.gz", counting(SHAPE) + number)
    return folder


def card(name="organs", **ids):
    labels = tuple(Label.numbered(id, x) for x, id in (ids or {"liver": 1, "spleen": 2}).items())
    return SimpleNamespace(name=name, labels=labels, weights_sha256="a" * 64)


def result(work, ids, model=None, uncertainty=0.5):
    labels = np.broadcast_to(ids, work.mask.shape).astype(np.uint8)
    return SimpleNamespace(
        scan=work.scan, card=model or card(), labels=labels, axis=0, uncertainty=uncertainty
    )


def paint(work, index, id):
    work.mask[index] = id
    return work.painted()


def stored(project, id):
    """The case as another process would find it now."""
    project.flush()
    return Project(project.folder, read_only=True).open(id)


def contents(folder):
    files = (path for path in folder.rglob("*") if not path.is_symlink() and path.is_file())
    return {path: path.read_bytes() for path in files if path.name != ".lock"}


def problems(steps):
    return [step.problem for step in steps if step.problem]


def link(path, target):
    try:
        path.symlink_to(target, target_is_directory=target.is_dir())
    except OSError:
        pytest.skip("needs the right to make links")


def stored_copy(folder):
    """Written by the first release. Never write it anew; add one for each new format."""
    return shutil.copytree(Path(__file__).with_name("format-1"), folder) / "project"


def change(folder, edit, name="project.json"):
    fields = json.loads((folder / name).read_bytes())
    edit(fields)
    (folder / name).write_bytes(json.dumps(fields).encode())
