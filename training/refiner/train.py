"""Train the refiner: python -m training.refiner.train DATA OUT

DATA holds the folders that recipe.toml names. A stopped run goes on. Copy OUT/refiner.safetensors
into napari_transgunet/editing/.
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from safetensors.torch import load_file
from torch import Tensor

from napari_transgunet.cli.console import progress_bar
from napari_transgunet.editing.glimpse import MASK, REFERENCE, SIDE, UNWANTED, WANTED, mark
from napari_transgunet.files import atomic_write
from napari_transgunet.models import hub
from napari_transgunet.models.folder import packed
from napari_transgunet.networks.base import resize
from napari_transgunet.networks.refiner import ENCODER, Refiner
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.trainer.loop import fit, make_accelerator
from napari_transgunet.trainer.losses import Objective, total_loss
from napari_transgunet.trainer.recipe import Loss, Plan
from training.refiner.episodes import Episodes, next_hint
from training.refiner.scenes import Library

RECIPE = Path(__file__).with_name("recipe.toml")
_FOLLOWED_SHARE = 0.375


class Share(BaseModel):
    folder: str
    share: float


class RefinerRecipe(Plan, frozen=True):
    sources: tuple[Share, ...]
    synthetic_share: float


class Corrections(Objective):
    """Part of each batch is the last step's own results with one more hint, so the network learns
    to mend its own faults at no extra pass."""

    def __init__(self, network: Refiner, followed: int) -> None:
        super().__init__(network, Loss(side_stride=4))
        self._followed, self._rng = followed, np.random.default_rng(0)
        self._pending: tuple[Tensor, Tensor] | None = None

    def forward(self, inputs: Tensor, classes: Tensor) -> Tensor:
        if self._pending:
            inputs = torch.cat([inputs, self._pending[0]])
            classes = torch.cat([classes, self._pending[1]])
        heads = self.network.heads(inputs.contiguous(memory_format=torch.channels_last))
        with torch.autocast(inputs.device.type, enabled=False):
            logits = resize(heads.regions[-1].float(), (SIDE, SIDE))[:, 0]
            self._pending = self._follow(inputs, classes, logits.detach())
            known = torch.ones(len(inputs), 1, dtype=torch.bool, device=inputs.device)
            obeyed = (inputs[:, WANTED] > 0) & (classes == 1)
            obeyed |= (inputs[:, UNWANTED] > 0) & (classes == 0)
            misses = torch.nn.functional.softplus(torch.where(classes == 1, -logits, logits))
            disobeyed = (misses * obeyed).sum((1, 2)) / obeyed.sum((1, 2)).clamp(min=1)
            return total_loss(heads, classes, known, self.settings) + 0.3 * disobeyed.mean()

    def _follow(self, inputs: Tensor, classes: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        seen, truth = inputs.cpu().numpy(), (classes == 1).cpu().numpy()
        found = ((logits > 0) & (classes <= 1)).cpu().numpy()
        wrong = (found != truth).sum((1, 2)) / (found | truth).sum((1, 2)).clip(1)
        weights = (wrong.clip(0, 0.3) + 0.02) * truth.any((1, 2)) + 1e-6
        chosen = self._rng.choice(len(seen), self._followed, False, weights / weights.sum())
        followed = np.ascontiguousarray(seen[chosen])
        for channels, number in zip(followed, chosen, strict=True):
            channels[MASK], channels[REFERENCE] = found[number], 0
            mark(channels, next_hint(found[number], truth[number], self._rng))
        return torch.from_numpy(followed).to(inputs.device).flip(-1), classes[chosen].flip(-1)


def from_imagenet(network: Refiner) -> None:
    weights = load_file(hub.fetch(f"timm/{ENCODER}", print))
    first = network.encoder.conv1.weight.detach() * 0.5
    first[:, :3] = weights["conv1.weight"] * 0.7
    first[:, 3] = weights["conv1.weight"].sum(1) * 0.3
    network.encoder.load_state_dict(weights | {"conv1.weight": first}, strict=False)


def train(recipe: RefinerRecipe, data: Path, out: Path, network: Refiner) -> None:
    schedule = recipe.schedule
    followed = round(schedule.batch_size * _FOLLOWED_SHARE)
    episodes = Episodes(
        [Library(data / source.folder) for source in recipe.sources],
        [*(source.share for source in recipe.sources), recipe.synthetic_share],
        schedule.batch_size - followed,
        schedule.seed,
    )
    with progress_bar("Training") as show:
        fit(
            Corrections(network, followed),
            recipe,
            episodes,
            out,
            make_accelerator(choose_device()),
            progress=lambda now: show(now.done, f"step {now.step}, loss {now.loss:.3f}"),
        )
    with atomic_write(out / "refiner.safetensors") as draft:
        draft.write_bytes(packed(network.cpu()))


if __name__ == "__main__":
    torch.manual_seed(0)
    refiner = Refiner()
    from_imagenet(refiner)
    train(RefinerRecipe(**tomllib.loads(RECIPE.read_text())), *map(Path, sys.argv[1:]), refiner)
