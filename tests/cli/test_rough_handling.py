"""Ctrl+C and a full disk in every command, and pictures of every odd kind."""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_transgunet import load_model, read_scan
from napari_transgunet.cli.app import app
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.writing import FORMATS
from napari_transgunet.trainer import loop
from tests import tiny
from tests.projects.making import contents
from tests.stand_ins import BRIEFLY

pytestmark = pytest.mark.usefixtures("workplace", "abdomen")

TO_OUT = ["--model", "abdomen", "--out", "out"]
WRITING = {
    "view": "view",
    "segment": "segment data/images/0.png --model abdomen --out out",
    "evaluate": "evaluate --pred pred --truth data/masks --csv out/a.csv",
    "train": "train recipe.toml --data data --out out --steps 1",
    "finetune": f"finetune project --model model --out out {' '.join(BRIEFLY)}",
    "adopt": "adopt project model",
    "export": "export project --out out",
}
READING = {"models": "models", "download": "download abdomen", "info": "info data/images/0.png"}
SMALL_FILES = {"0.png", "labels.json", "provenance.json"}
"""They fit whole where the larger files do not."""
STOPPED = "Stopped: What was finished is kept, and no file is half-written."


@pytest.fixture(autouse=True)
def _in_the_foreground():
    """A shell makes the jobs that it starts in the background ignore Ctrl+C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def run(transgunet, monkeypatch):
    """Gives the status and the lines that are more than notes. `view` finds no display."""

    def run(line):
        if line == "view" and sys.platform != "linux":
            pytest.skip("other systems always have a display")
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)
        status, _, said = transgunet(*line.split())
        return status, [x for x in said.splitlines() if not x.startswith(("Note", "Warn", "Res"))]

    return run


def press_ctrl_c(patch, owner, name):
    """When the command calls this. Twice, since fine-tuning takes the first as "keep the best"."""
    real = getattr(owner, name)

    def pressing(*arguments, **options):
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
        return real(*arguments, **options)

    patch.setattr(owner, name, pressing)


@contextmanager
def full_disk(room):
    """The system itself refuses, so that libraries with their own ways of writing meet it too."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python would keep half a .pyc file.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files():
    """But for the lock, and for what a training run writes as it goes."""
    passing = {".lock", "logs", "recipe.json"}
    return {path: x for path, x in contents(Path()).items() if not passing & {*path.parts}}


def test_every_command_is_tried():
    assert {x.callback.__name__ for x in app.registered_commands} == {*WRITING, *READING}


@pytest.mark.parametrize("command", [*WRITING, *READING])
def test_ctrl_c_leaves_no_half_file_and_the_command_can_be_given_again(run, command):
    before, line = files(), (WRITING | READING)[command]
    with pytest.MonkeyPatch.context() as patch:
        press_ctrl_c(patch, *((os, "fsync") if command in WRITING else (Path, "open")))
        status, said = run(line)
    assert (status, said, files()) == (130, [STOPPED], before)
    assert run(line) == (0, [])


def test_ctrl_c_after_models_came_and_went():
    """Each OpenVINO core sets a stack for signals, and may leave one behind that was freed."""
    first, second = load_model("abdomen", "cpu"), load_model("abdomen", "cpu")
    del first
    gc.collect()
    del second
    gc.collect()
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.xdist_group("screen")
def test_ctrl_c_in_the_window_saves_the_last_stroke(workplace, monkeypatch):
    script = """
import atexit, signal, napari
from qtpy.QtCore import QTimer
from napari_transgunet.cli.app import main
from tests.gui.helpers import PLUGIN, segment

# This runs just before Qt deletes its objects, which it does in no fixed order.
atexit.register(lambda: print("closed:", dock.session.keeper.is_closed))

def paint_and_stop():
    global dock
    try:
        _, dock = napari.current_viewer().window.add_plugin_dock_widget(PLUGIN, "TransGUNet")
        segment(dock).layer.paint((0, 0), 1)
    finally:
        signal.raise_signal(signal.SIGINT)

run = napari.run
napari.run = lambda: (QTimer.singleShot(0, paint_and_stop), run())
main([])
"""
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(workplace / "home"))
    command, root = [sys.executable, "-c", script], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr
    assert (done.returncode, STOPPED in done.stderr, done.stdout) == (130, True, "closed: True\n")
    (manifest,) = Path("home").rglob("project.json")
    project = Project(manifest.parent, read_only=True)
    assert project.open(project.cases[0].id).mask[0, 0] == 1


def test_ctrl_c_once_it_is_learning_keeps_a_model(run, monkeypatch):
    rate = loop.learning_rate

    def in_the_second_step(schedule, done):
        if done:
            signal.raise_signal(signal.SIGINT)
        return rate(schedule, done)

    monkeypatch.setattr(loop, "learning_rate", in_the_second_step)
    status, (said,) = run(f"{WRITING['finetune']} --minutes 9")
    assert (status, read_card(Path("out")).training.steps) == (0, 2)
    assert said.startswith("Stopping")


@pytest.mark.parametrize(
    ("line", "room"),
    [
        *((line, 40) for line in WRITING.values()),
        *((WRITING[command], 20_000) for command in ("train", "adopt")),
        *(
            (f"segment cd --series 1 {' '.join(TO_OUT)} --format {x}", 40)
            for x in FORMATS
            if x != "png"
        ),
        (f"{WRITING['train']} --steps 900 --set schedule.validations=1", 2_500),
        (f"{WRITING['segment']} --explain", 5_000),
        ("evaluate --pred pred --truth data/masks --report out/a.html", 40),
        ("export project --out out --format training", 40),
    ],
)
def test_a_full_disk_gets_a_sentence_and_changes_nothing(run, line, room):
    before = files()
    with full_disk(room):
        status, said = run(line)
    assert status == 1
    assert said
    assert all(x.startswith("Error: Cannot ") for x in said)
    assert {path.name for path in files().keys() - before.keys()} <= SMALL_FILES
    assert before.items() <= files().items()
    assert not list(Path().rglob(".draft-*"))
    assert versions.current(Project("project", read_only=True)) is None


def test_a_full_disk_keeps_the_earlier_mask(run):
    run(WRITING["segment"])
    before = files()
    with full_disk(40):
        assert run(WRITING["segment"])[0] == 1
    assert files() == before


DISC = tiny.disc(0)[0]


@pytest.mark.parametrize(
    ("name", "array", "extremes"),
    [
        ("pixel.png", np.full((1, 1), 7, np.uint8), (7, 7)),
        ("line.png", np.arange(9, dtype=np.uint8)[None], (0, 8)),
        ("constant.png", np.full((20, 30), 7, np.uint8), (7, 7)),
        ("rgba.png", np.dstack([DISC, DISC // 2, DISC // 3, DISC * 0 + 255]), (0, DISC.max())),
        ("holes.tif", np.where(DISC > 99, np.nan, np.float32(2)), (2, 2)),
        ("endless.tif", np.where(DISC > 99, np.inf, np.float32(2)), (2, 2)),
        ("nan.tif", np.full((20, 30), np.nan, np.float32), (None, None)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_odd_picture_is_described_and_gets_a_mask(transgunet, name, array, extremes):
    (tifffile.imwrite if name.endswith("tif") else tiny.save_picture)(Path(name), array)
    facts = json.loads(transgunet("info", name, "--json")[1])
    assert (facts["size"], facts["min"], facts["max"]) == ([*array.shape[1::-1]], *extremes)
    assert "Values" in transgunet("info", name)[1]
    status, written, _ = transgunet("segment", name, *TO_OUT)
    mask = read_scan(written.strip()).array
    assert (status, mask.shape) == (0, array.shape[:2])
    assert not mask.any() or len(np.unique(array)) > 1


def test_a_4d_file_asks_which_volume(transgunet):
    nibabel.save(nibabel.Nifti1Image(np.ones((8, 9, 2, 3), np.int16), np.eye(4)), "times.nii")
    for words in (["info"], ["segment", *TO_OUT]):
        status, _, said = transgunet(*words, "times.nii")
        assert status == 1
        assert "--volume" in said
        assert transgunet(*words, "times.nii", "--volume", 3)[0] == 1
        assert transgunet(*words, "times.nii", "--volume", 2)[0] == 0
    assert nibabel.load("out/times.nii.gz").shape == (8, 9, 2)


def test_a_hundred_megapixels(transgunet):
    Image.fromarray(DISC).resize((10_000, 10_000), Image.Resampling.NEAREST).save("large.bmp")
    assert "10000 x 10000" in transgunet("info", "large.bmp")[1]
    status, written, _ = transgunet("segment", "large.bmp", *TO_OUT)
    Path("large.bmp").unlink()
    assert (status, read_scan(written.strip()).array.shape) == (0, (10_000, 10_000))
