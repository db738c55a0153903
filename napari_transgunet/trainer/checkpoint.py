"""Where a run stands, kept on disk so that it can go on after a kill."""

from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import torch
from torch import Tensor, nn

from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write
from napari_transgunet.networks.adapters import learned_state
from napari_transgunet.trainer.recipe import Plan

CHECKPOINT = "checkpoint.pt"


@dataclass
class Standing:
    step: int = 0
    seconds: float = 0.0
    done: float = 0.0
    """The share of the budget that is spent."""
    loss: float = 0.0
    dice: float | None = None
    """From the latest validation."""
    best_dice: float | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict, repr=False)

    def note_validation(self, dice: float, network: nn.Module) -> None:
        self.dice = dice
        if self.best_dice is None or dice >= self.best_dice:
            self.best_dice = dice
            self.best_weights = {k: v.cpu().clone() for k, v in learned_state(network).items()}


class Checkpoint:
    def __init__(
        self, folder: Path, recipe: Plan, network: nn.Module, optimiser: torch.optim.Optimizer
    ) -> None:
        self.path = folder / CHECKPOINT
        # The budget may change between attempts; the rest may not.
        self._recipe = recipe.model_dump_json(exclude={"schedule": {"epochs", "steps", "minutes"}})
        self._network, self._optimiser = network, optimiser

    def save(self, standing: Standing) -> None:
        state = {
            "recipe": self._recipe,
            "standing": vars(standing),
            "network": learned_state(self._network),
            "optimiser": self._optimiser.state_dict(),
        }
        torch.save(state, buffer := BytesIO())  # Writing a file itself, it would hide a full disk.
        with atomic_write(self.path) as draft:
            draft.write_bytes(buffer.getvalue())

    def resume(self) -> Standing:
        """Restore the network and the optimiser, if there is anything to restore."""
        if not self.path.exists():
            return Standing()
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            recipe, standing = state["recipe"], Standing(**state["standing"])
        except Exception as error:  # what is not a checkpoint fails to unpickle in any way
            raise InputError(f"{self.path} is damaged; delete it to start again.") from error
        if recipe != self._recipe:
            raise InputError(f"{self.path.parent} holds a run of another recipe; use a new folder.")
        try:
            self._network.load_state_dict(state["network"], strict=False)
        except RuntimeError as error:
            raise InputError(
                f"{self.path.parent} holds a run with other labels; use a new folder."
            ) from error
        self._optimiser.load_state_dict(state["optimiser"])
        return standing
