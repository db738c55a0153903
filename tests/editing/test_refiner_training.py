import tomllib

import torch
from safetensors.torch import load_file

from napari_transgunet.networks.refiner import Refiner
from tests import tiny
from training.refiner.train import RECIPE, RefinerRecipe, train


def test_the_recipe_runs_a_few_steps(tmp_path):
    fields = tomllib.loads(RECIPE.read_text())
    fields["schedule"] |= {"steps": 3, "batch_size": 5}
    recipe, network = RefinerRecipe(**fields), Refiner()
    for source in recipe.sources:
        tiny.disc_folder(tmp_path / source.folder, [0])
    before = network.sides[-1].weight.detach().clone()
    train(recipe, tmp_path, tmp_path / "out", network)
    after = load_file(tmp_path / "out/refiner.safetensors")["sides.2.weight"].float()
    assert not torch.allclose(before, after, atol=3e-4)
