"""Budgets are counted in steps here, so that a slow machine gives the same result."""

import json
import shutil

import numpy as np
import pytest

from napari_transgunet import InputError, load_model, read_scan
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models import hub
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from napari_transgunet.projects.project import Project
from napari_transgunet.trainer.recipe import read_recipe
from napari_transgunet.trainer.training import train
from napari_transgunet.trainer.tuning import finetuning, pacing
from tests import tiny
from tests.scans import builders


@pytest.fixture(autouse=True)
def steps(monkeypatch):
    planned, changes = pacing.schedule, {"minutes": None, "steps": 2, "validations": 1}
    monkeypatch.setattr(pacing, "schedule", lambda *x: planned(*x).model_copy(update=changes))
    monkeypatch.setattr(pacing, "frame_side", lambda *_: 64)

    def offline(*_):
        raise InputError("offline")

    monkeypatch.setattr(hub, "fetch", offline)
    return changes


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """It finds discs, and draws them too small."""
    folder = tmp_path_factory.mktemp("parent")
    (folder / "recipe.toml").write_text(tiny.RECIPE)
    for seed in range(8):
        image, mask = tiny.disc(seed)
        image[:, : 8 * (seed % 2)] = 255
        inner = mask & np.roll(mask, 4, 0) & np.roll(mask, -4, 0)
        tiny.save_picture(folder / f"images/{seed}.png", image)
        tiny.save_picture(folder / f"masks/{seed}.png", inner * 255)
    train(
        read_recipe(folder / "recipe.toml", ["schedule.steps=70"]), folder, folder / "model", "cpu"
    )
    return folder / "model"


def test_a_new_task_is_learned_with_no_download(transgunet, tmp_path, steps):
    steps["steps"] = 40
    data = tiny.disc_folder(tmp_path / "data")
    status, printed, said = transgunet("finetune", data, "--out", tmp_path / "out")
    assert (status, printed.strip()) == (0, str(tmp_path / "out"))
    assert "starts from abdomen" in said
    assert "too few cases" in said
    tiny.disc_folder(tmp_path / "new", [9])
    labels = load_model(tmp_path / "out").segment(read_scan(tmp_path / "new/images/9.png")).labels
    assert dice(labels == 1, tiny.disc(9)[1] > 0) > 0.8
    assert "already holds" in transgunet("finetune", data, "--out", tmp_path / "out")[2]


@pytest.mark.parametrize(("wrong", "verdict"), [(False, "better"), (True, "not better")])
def test_only_a_better_model_deserves_adoption(parent, tmp_path, steps, wrong, verdict):
    steps |= {"steps": 30, "learning_rate": 2e-3}
    (
        tiny.disc_folder(tmp_path / "train", range(10, 14)),
        tiny.disc_folder(tmp_path / "val", range(3)),
    )
    for seed in range(10, 14) if wrong else ():
        tiny.save_picture(tmp_path / f"train/masks/{seed}.png", np.roll(tiny.disc(seed)[1], 14, 1))
    card = finetuning.finetune(
        tmp_path, tmp_path / "out", str(parent), pictures_path=tmp_path / "a.png"
    )
    assert (card.lineage.verdict, card.lineage.cases, len(card.lineage.held_out)) == (verdict, 4, 3)
    assert card.lineage.parent_sha256 == read_card(parent).weights_sha256
    assert card.lineage.inherits
    assert read_scan(tmp_path / "a.png").is_rgb


def test_a_label_is_added_and_the_one_that_nobody_marked_is_not_forgotten(parent, tmp_path, steps):
    steps["steps"] = 60
    for seed in range(3):
        image, mask = tiny.disc(seed)[0], np.zeros((48, 64), np.uint8)
        image[:, :8], mask[:, :8] = 255, 5
        tiny.save_picture(tmp_path / f"images/{seed}.png", image)
        tiny.save_picture(tmp_path / f"masks/{seed}.png", mask)
    two = shutil.copytree(parent, tmp_path / "parent")
    card = json.loads((two / "card.json").read_text())
    card["labels"][0]["name"] = "disc"
    (two / "card.json").write_text(json.dumps(card))
    (tmp_path / "labels.json").write_text('{"5": "bar"}')
    finetuning.finetune(tmp_path, tmp_path / "out", str(two))
    model = load_model(tmp_path / "out")
    labels = model.segment(read_scan(tmp_path / "images/0.png")).labels
    assert [(x.id, x.name) for x in model.card.labels] == [(5, "bar"), (1, "disc")]
    assert min(dice(labels == 5, mask > 0), dice(labels == 1, tiny.disc(0)[1] > 0)) > 0.6


def test_stopping_keeps_a_model(parent, tmp_path, steps):
    steps["steps"], seen = 1000, []
    watcher = finetuning.Watcher(progress=seen.append, stop=lambda: len(seen) == 2)
    card = finetuning.finetune(
        tiny.disc_folder(tmp_path), tmp_path / "out", str(parent), watcher=watcher
    )
    assert card.training.steps == 3
    assert read_card(tmp_path / "out") == card


def test_a_project_gives_only_what_was_accepted_and_takes_the_version(
    transgunet, tmp_path, monkeypatch
):
    array = np.zeros((40, 8, 48), np.int16)
    array[10:30, :, 12:36] = 500
    scan, given = builders.nifti(tmp_path / "Jane Roe.nii.gz", array, builders.AXIAL), []
    balanced = finetuning.lessons.balanced
    monkeypatch.setattr(finetuning.lessons, "balanced", lambda x: given.extend(x) or balanced(x))
    with Project(tmp_path / "study", create=True) as project:
        work = project.open(project.add(scan)[0].id)
        work.edit((array > 0).astype(np.uint8))
        project.flush()
        assert (
            "Nothing is accepted"
            in transgunet("finetune", project.folder, "--out", tmp_path / "a")[2]
        )
        work.accept([2, 5], axis=1)
    assert transgunet("finetune", project.folder, "--out", tmp_path / "a")[0] == 0
    assert [sample.is_marked for sample in given] == [True, True]
    assert read_card(tmp_path / "a").preprocessing.plane == "coronal"
    assert sorted(x.name for x in (tmp_path / "a").iterdir()) == [
        "card.json",
        "weights.safetensors",
    ]
    assert "Roe" not in (tmp_path / "a/card.json").read_text()

    assert transgunet("adopt", project.folder, tmp_path / "a")[0] == 0
    moved = Project(project.folder.rename(tmp_path / "moved"), read_only=True)
    assert versions.current(moved) == str(tmp_path / "moved/models/1")
    assert len(moved.labels) == 1
    transgunet("finetune", moved.folder, "--out", tmp_path / "b")
    assert not read_card(tmp_path / "b").lineage.inherits
    assert (
        read_card(tmp_path / "b").lineage.parent_sha256 == read_card(tmp_path / "a").weights_sha256
    )


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (np.zeros((48, 64), np.uint8), [], "empty"),
        (np.ones((10, 10), np.uint8), [], "0.png"),
        (None, ["--minutes", "0"], "above zero"),
        (None, ["--model", "brain"], "no model brain"),
    ],
)
def test_bad_input_gets_a_sentence_and_no_model(transgunet, tmp_path, mask, options, message):
    tiny.disc_folder(tmp_path, [0])
    if mask is not None:
        tiny.save_picture(tmp_path / "masks/0.png", mask)
    status, _, said = transgunet("finetune", tmp_path, "--out", tmp_path / "out", *options)
    assert (status, said.count("\n")) == (1, 1)
    assert message in said
    assert not (tmp_path / "out").exists()
