"""Trains for two steps, and saves each process's own weights beside the output folder."""

import sys
from pathlib import Path

from safetensors.torch import save_file

from napari_transgunet.runtimes.devices import launch_rank
from napari_transgunet.trainer import loop, training
from napari_transgunet.trainer.recipe import read_recipe

recipe, data, out = map(Path, sys.argv[1:])


def dump(network, name):
    state = {key: value.contiguous() for key, value in network.state_dict().items()}
    save_file(state, out.with_name(f"{name}.safetensors"))


def fit_and_dump(objective, *arguments):
    network = objective.network
    if launch_rank().total == 1:
        dump(network, "start")
    standing = loop.fit(objective, *arguments)
    dump(network, f"{out.name}-{launch_rank().number}")
    return standing


training.fit = fit_and_dump
settings = ["schedule.steps=2", "schedule.validations=1", "schedule.learning_rate=1e-5"]
training.train(read_recipe(recipe, settings), data, out, "cpu")
