"""What every network offers to the trainer and the runtimes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F


class Heads(NamedTuple):
    """The supervised outputs as logits, each at its own resolution."""

    regions: list[Tensor]
    """(N, outputs, h, w) each. The last is the result."""
    boundaries: list[Tensor]
    """(N, 1, h, w) each. Empty for a network without boundary heads."""


class Network(nn.Module, ABC):
    """Segments (N, 3, H, W) images of any size.

    One label has one output, read through a sigmoid. Several labels have one output each after
    the background's, read through a softmax.
    """

    channels = 3

    @abstractmethod
    def heads(self, images: Tensor) -> Heads:
        """Everything that the loss supervises."""

    @abstractmethod
    def explain(self, images: Tensor) -> dict[str, Tensor]:
        """The result under "logits", at its own resolution, and the tensors that show why."""

    def forward(self, images: Tensor) -> Tensor:
        """The result as logits, (N, outputs, H, W)."""
        return resize(self.heads(images).regions[-1], images.shape[-2:])


def output_count(labels: int) -> int:
    """How many region outputs this many labels need."""
    return 1 if labels == 1 else labels + 1


def resize(maps: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear resize of (N, C, h, w)."""
    if tuple(maps.shape[-2:]) == tuple(size):
        return maps
    return F.interpolate(maps, size=tuple(size), mode="bilinear")
