"""Plain skips (S0), the full skip connection (S4) and a U-Net, at equal compute on one core.

python benchmarks/ablation.py POLYP_FOLDER OUT [MINUTES] [SEED]

Needs the `benchmark` extra. Each network gets the steps that fit MINUTES of processor time, and is
scored with its last weights. POLYP_FOLDER holds train and the splits below.
"""

import sys
import time
from pathlib import Path

import segmentation_models_pytorch as smp
import torch
from safetensors.torch import load_file
from torch import Tensor

from napari_transgunet.models import hub
from napari_transgunet.models.card import Card
from napari_transgunet.networks import build_network
from napari_transgunet.networks.base import Heads, Network
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.loop import fit, make_accelerator
from napari_transgunet.trainer.losses import Objective
from napari_transgunet.trainer.pretrained import prepare_encoder
from napari_transgunet.trainer.recipe import Recipe, Source, read_recipe
from napari_transgunet.trainer.samples import Batches, Sample, cut_samples
from napari_transgunet.trainer.validation import mean_dice

RECIPE = Path(__file__).parents[1] / "training/ablations/short.toml"
SPLITS = ("test-kvasir", "test-clinicdb", "external-colondb")
VARIANTS = {"S0": ['model.network.graph="none"'], "S4": [], "U-Net": []}


class UNet(Network):
    """segmentation_models.pytorch's default U-Net on the recipe's encoder."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        weights = {"state_dict": load_file(hub.fetch(f"timm/{encoder}", print))}
        unet = smp.Unet(f"tu-{encoder}", encoder_weights=True, pretrained_cfg_overlay=weights)
        self.encoder, self.decoder, self.head = unet.encoder, unet.decoder, unet.segmentation_head

    def heads(self, images: Tensor) -> Heads:
        config = self.encoder.model.pretrained_cfg
        mean, spread = (images.new_tensor(config[key])[:, None, None] for key in ("mean", "std"))
        return Heads([self.head(self.decoder(self.encoder((images - mean) / spread)))], [])

    def explain(self, images: Tensor) -> dict[str, Tensor]:
        return {"logits": self(images)}


def trained(
    name: str, recipe: Recipe, steps: int, samples: list[Sample], folder: Path
) -> tuple[Network, list[float]]:
    """The network, and the processor's clock after each step."""
    schedule = recipe.schedule.model_copy(update={"steps": steps, "minutes": None})
    torch.manual_seed(schedule.seed)
    if name == "U-Net":
        network = UNet(recipe.model.network.encoder)
    else:
        network = build_network(recipe.model.network, 1)
        prepare_encoder(network, recipe, print)
    clock = []
    fit(
        Objective(network, recipe.loss),
        recipe.model_copy(update={"schedule": schedule}),
        Batches(samples, recipe),
        folder,
        make_accelerator("cpu"),
        progress=lambda now: clock.append(time.process_time()),
    )
    return network, clock


def main(data: str, out: str, minutes: str = "5", seed: str = "0") -> None:
    torch.set_num_threads(1)
    examples = read_examples([Source(folder="train")], Path(data), [1])
    samples = cut_samples(examples, read_recipe(RECIPE).model.preprocessing)
    tests = [list(read_examples([Source(folder=split)], Path(data), [1])) for split in SPLITS]
    print("| Network | Parameters | Steps | Processor minutes |", " | ".join(SPLITS), "|")
    for name, settings in VARIANTS.items():
        recipe = read_recipe(RECIPE, [*settings, f"schedule.seed={seed}"])
        _, clock = trained(name, recipe, 30, samples, Path(out, name, "trial"))
        steps = round(float(minutes) * 60 * 24 / (clock[28] - clock[4]))
        network, clock = trained(name, recipe, steps, samples, Path(out, name))
        card = Card(**dict(recipe.model))
        scores = " | ".join(f"{100 * mean_dice(card, network, [test]):.1f}" for test in tests)
        size, spent = sum(p.numel() for p in network.parameters()) / 1e6, clock[-1] - clock[0]
        print(f"| {name} | {size:.1f} M | {steps} | {spent / 60:.1f} | {scores} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
