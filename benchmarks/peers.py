"""Speed against accuracy on polyps: the starter models, a U-Net and SAM 2.1 tiny.

python benchmarks/peers.py DATA [UNET_FILE]

Needs the `benchmark` extra. The U-Net is trained once, on train with the ablations' recipe, and
kept in UNET_FILE. SAM needs a prompt, and gets one click in the middle of the true polyp.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from time import perf_counter

import numpy as np
import torch
from ablation import RECIPE, SPLITS, UNet, trained
from clicking import sam, worst_error
from safetensors.torch import load_model as load_weights
from safetensors.torch import save_model as save_weights

from napari_transgunet import load_model
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.card import Card
from napari_transgunet.models.model import Model
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.scans.scan import Scan
from napari_transgunet.trainer.examples import Example, read_examples
from napari_transgunet.trainer.recipe import Source, read_recipe
from napari_transgunet.trainer.samples import cut_samples

UNET = ['model.network.encoder="resnet18.a1_in1k"', "model.preprocessing.size=[256, 256]"]
UNET_STEPS = 800
PICTURES = 25
"""From each split, evenly."""

Tool = Callable[[Scan, tuple[int, int]], np.ndarray]
"""From a picture and a point in its polyp to a mask."""


def unet(data: Path, file: Path) -> Model:
    recipe = read_recipe(RECIPE, UNET)
    if not file.exists():
        examples = read_examples([Source(folder="train")], data, [1])
        samples = cut_samples(examples, recipe.model.preprocessing)
        network, _ = trained("U-Net", recipe, UNET_STEPS, samples, file.with_suffix(""))
        save_weights(network.to(memory_format=torch.contiguous_format), file)
    network = UNet(recipe.model.network.encoder)
    load_weights(network, file)
    return Model(Card(**dict(recipe.model)), TorchEngine(network, fast=True))


def unprompted(model: Model) -> Tool:
    model.warm_up()
    return lambda scan, point: model.segment(scan).labels > 0


def run(tool: Tool, example: Example) -> tuple[float, float]:
    truth = example.classes > 0
    point, start = worst_error(truth & False, truth)[0], perf_counter()
    mask = tool(example.scan, point)
    return 1000 * (perf_counter() - start), dice(mask, truth)


def main(data: Path, file: Path = Path("runs/unet.safetensors")) -> None:
    data, ready = data / "polyp", sam()
    tools = {f"`{name}`": unprompted(load_model(name)) for name in ("polyp", "polyp-atff")}
    tools["U-Net"] = unprompted(unet(data, file))
    tools["SAM 2.1 tiny"] = lambda scan, point: ready(scan, np.empty(0))(point, True)
    splits = [list(read_examples([Source(folder=split)], data, [1])) for split in SPLITS]
    splits = [[x[n] for n in np.linspace(0, len(x) - 1, PICTURES).astype(int)] for x in splits]
    print("| Tool | ms a picture |", " | ".join(SPLITS), "|")
    for name, tool in tools.items():
        runs = [[run(tool, example) for example in split] for split in splits]
        scores = " | ".join(f"{100 * fmean(score for _, score in own):.1f}" for own in runs)
        print(
            f"| {name} | {median(ms for own in runs for ms, _ in own):.0f} | {scores} |", flush=True
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
