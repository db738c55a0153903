import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from napari_transgunet.errors import InputError
from napari_transgunet.models.folder import read_card, read_network
from napari_transgunet.models.loading import needs_download
from napari_transgunet.networks import sizing
from napari_transgunet.trainer.checkpoint import Checkpoint
from napari_transgunet.trainer.loop import learning_rate
from napari_transgunet.trainer.recipe import Schedule, read_recipe
from napari_transgunet.trainer.training import train
from tests import tiny
from training.refiner.train import RECIPE

ROOT = Path(__file__).parents[2]


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "recipe.toml").write_text(tiny.RECIPE)
    return tmp_path / "recipe.toml"


@pytest.fixture
def data(tmp_path):
    tiny.disc_folder(tmp_path / "data/train")
    tiny.disc_folder(tmp_path / "data/val", [9])
    return tmp_path / "data"


def stop_at(step):
    def progress(now):
        if now.step == step:
            raise KeyboardInterrupt

    return progress


def test_a_stopped_run_goes_on_to_the_same_weights(recipe, data, tmp_path):
    plan, whole, parts = read_recipe(recipe), tmp_path / "whole", tmp_path / "parts"
    train(plan, data, whole, "cpu")
    with pytest.raises(KeyboardInterrupt):
        train(plan, data, parts, "cpu", stop_at(5))
    with pytest.raises(InputError, match="another recipe"):
        train(read_recipe(recipe, ["schedule.seed=1"]), data, parts, "cpu")
    steps = []
    card = train(plan, data, parts, "cpu", lambda now: steps.append(now.step))

    assert steps == [5, 6]
    assert card.weights_sha256 == read_card(whole).weights_sha256
    assert card.training.samples == 24
    assert not list(parts.glob("*.pt"))
    log = EventAccumulator(str(whole / "logs")).Reload()
    assert [event.step for event in log.Scalars("train/loss")] == [1, 2, 3, 4, 5, 6]
    assert card.scores[0].dice == pytest.approx(
        max(event.value for event in log.Scalars("validation/dice")), abs=1e-4
    )
    with pytest.raises(InputError, match="already holds"):
        train(plan, data, whole, "cpu")


def test_a_time_budget_ends_the_run(recipe, data, tmp_path):
    plan = read_recipe(recipe, ["schedule.steps=100000", "schedule.minutes=1e-9"])
    assert train(plan, data, tmp_path / "out", "cpu").training.steps == 1


def test_the_learning_rate_warms_up_then_follows_a_cosine():
    schedule = Schedule(steps=1, learning_rate=3, final_learning_rate=1, warm_up=0.2)
    rates = [learning_rate(schedule, done) for done in (0.1, 0.2, 0.6, 1)]
    assert rates == pytest.approx([1.5, 3, 2, 1])


@pytest.mark.parametrize(
    "path", sorted(set((ROOT / "training").rglob("*.toml")) - {RECIPE}), ids=lambda path: path.stem
)
def test_every_recipe_runs_a_few_steps(path, tmp_path, monkeypatch):
    # These two are tested elsewhere, and would take most of the time here.
    monkeypatch.setattr(Checkpoint, "save", lambda self, standing: self.path.touch())
    monkeypatch.setattr(sizing, "largest_tensor", lambda network, size: 0)
    small = ["model.preprocessing.size=[64, 64]", "schedule.batch_size=2", "schedule.steps=2"]
    plan = read_recipe(path, [*small, 'encoder_weights="random"', "schedule.validations=1"])
    earlier = {"teacher": plan.teacher and "abdomen", "start": plan.start and plan.model.name}
    if plan.start and needs_download(plan.model.name):
        earlier["start"] = None
    plan = plan.model_copy(update=earlier)
    for source in plan.train + plan.validation:
        image, mask = tiny.disc(0)
        name = source.only[0].replace("*", "1") + ".png"
        files = {".": image} if source.labelled == () else {"images": image, "masks": mask}
        for kind, array in files.items():
            tiny.save_picture(tmp_path / "data" / source.folder / kind / name, array)
    losses = []
    data = tmp_path / "data" if plan.train else tiny.disc_folder(tmp_path / "data")
    card = train(plan, data, tmp_path / "out", "cpu", lambda now: losses.append(now.loss))
    assert len(losses) == 2
    assert min(losses) > 0
    assert all(p.isfinite().all() for p in read_network(tmp_path / "out", card).parameters())
    (tmp_path / "out/weights.safetensors").unlink()  # up to 50 MB


def test_two_processes_equal_each_other_and_one_process(recipe, data, tmp_path):
    script = [str(Path(__file__).with_name("train_and_dump.py")), recipe, data]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    environment = os.environ | loopback | {"ACCELERATE_MIXED_PRECISION": "no", "USE_LIBUV": "0"}
    for name, words in {"two": launcher, "one": []}.items():
        command = [sys.executable, *words, *script, tmp_path / name]
        subprocess.run(command, env=environment, check=True, timeout=300)

    first, second, alone, start = (
        load_file(tmp_path / f"{name}.safetensors") for name in ("two-0", "two-1", "one-0", "start")
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)

    def distance(a, b):
        return torch.cat([(a[name] - b[name]).flatten() for name in a if a[name].ndim > 1]).norm()

    assert distance(first, alone) < 0.05 * distance(alone, start)
    statistics = [name for name in alone if "running" in name]
    for name in statistics:
        torch.testing.assert_close(first[name], alone[name], rtol=1e-2, atol=1e-2)
    assert read_card(tmp_path / "two").training.samples == 8
