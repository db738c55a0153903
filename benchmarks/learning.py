"""Training samples a second: the one loop, against plain float32 PyTorch on the same device with
the same network, batch and loss. Only the loop pays for augmentation.

python benchmarks/learning.py
"""

import time
from pathlib import Path

import numpy as np
import torch
from timing import median_ms, picture

from napari_transgunet.models.card import Card
from napari_transgunet.models.preprocessing import resample
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.trainer.loop import fit, make_accelerator
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.pretrained import first_network
from napari_transgunet.trainer.recipe import Recipe, read_recipe
from napari_transgunet.trainer.samples import Batches, Sample

RECIPES = Path(__file__).parents[1] / "training"
STEPS = 7
CASES = {
    "`polyp`": ("starters/polyp-1.toml", []),
    "`polyp-atff`": ("starters/polyp-atff.toml", []),
    "`abdomen`": ("starters/abdomen-1.toml", []),
    "TransGUNet in the paper's size": ("papers/transgunet-polyp.toml", ["schedule.batch_size=2"]),
}


def prepared(recipe: Recipe) -> tuple[Objective, Batches]:
    card = Card(**dict(recipe.model))
    pixels = resample(picture(), card.preprocessing.size)
    classes = (pixels[..., 0] > 128).astype(np.uint8)
    pixels = pixels if card.preprocessing.colour else pixels[..., :1]
    samples = [Sample(pixels, classes, np.ones(len(card.labels), bool))]
    network, _ = first_network(recipe, card, lambda sentence: None)
    return Objective(network, recipe.loss), Batches(samples, recipe)


def plain_ms(recipe: Recipe) -> float:
    objective, batches = prepared(recipe)
    batch = [torch.from_numpy(x).to(choose_device()) for x in batches[0]]
    objective.to(choose_device())
    optimiser = torch.optim.AdamW(x for x in objective.parameters() if x.requires_grad)

    def step() -> float:
        loss = objective(*batch)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return median_ms(step, STEPS)


def tuned_ms(recipe: Recipe) -> float:
    (objective, batches), clock = prepared(recipe), []
    accelerator = make_accelerator(choose_device())
    fit(
        objective,
        recipe,
        batches,
        None,
        accelerator,
        progress=lambda _: clock.append(time.perf_counter()),
    )
    return 1000 * float(np.median(np.diff(clock)))


def main() -> None:
    print("| Network | Batch | PyTorch, samples a second | Ours | Ratio |")
    for title, (name, settings) in CASES.items():
        settings = [*settings, f"schedule.steps={STEPS + 1}", "schedule.scales=[1]"]
        recipe = read_recipe(RECIPES / name, settings)
        size, slow, fast = recipe.schedule.batch_size, plain_ms(recipe), tuned_ms(recipe)
        rates = f"{1000 * size / slow:.1f} | {1000 * size / fast:.1f}"
        print(f"| {title} | {size} | {rates} | {slow / fast:.1f} |", flush=True)


if __name__ == "__main__":
    main()
