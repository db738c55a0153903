"""What every network offers to the trainer and the runtimes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

_UNLIKELY = -2.5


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
    output_layers: tuple[str, ...] = ()
    """The names of the modules that make logits."""

    @abstractmethod
    def heads(self, images: Tensor) -> Heads:
        """Everything that the loss supervises."""

    @abstractmethod
    def explain(self, images: Tensor) -> dict[str, Tensor]:
        """The result under "logits", at its own resolution, and the tensors that show why.

        "features" is (N, D): the mean of the encoder's map at stride 16.
        """

    def relabel(self, sources: Sequence[int | None]) -> None:
        """Give it new labels: each goes on from the old one at that position, or starts afresh."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        """The result as logits, (N, outputs, H, W)."""
        return resize(self.heads(images).regions[-1], images.shape[-2:])


def output_count(labels: int) -> int:
    """How many region outputs this many labels need."""
    return 1 if labels == 1 else labels + 1


def relabelled(head: nn.Module, sources: Sequence[int | None]) -> nn.Conv2d:
    """A 1x1 region head for the labels of `Network.relabel`."""
    weight, bias = (head.get_parameter(name).detach() for name in ("weight", "bias"))
    new = nn.Conv2d(weight.shape[1], output_count(len(sources)), 1)
    assert new.bias is not None
    first = len(new.weight) - len(sources)
    for rows, old, fresh in ((new.weight.data, weight, 0), (new.bias.data, bias, _UNLIKELY)):
        margins = old if len(old) == 1 else old[1:] - old[0]
        rows[:first] = 0
        for row, source in enumerate(sources, first):
            rows[row] = fresh + 0.1 * rows[row] if source is None else margins[source]
    return new


def resize(maps: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear resize of (N, C, h, w)."""
    if tuple(maps.shape[-2:]) == tuple(size):
        return maps
    return F.interpolate(maps, size=tuple(size), mode="bilinear")


def constant_on_cuda(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For a small tensor that depends on its arguments alone, of which the last is the device. On a
    GPU, making it takes longer than using it. It is kept for good: a CUDA graph may point to it."""
    kept = cache(make)
    return wraps(make)(lambda *key: (kept if key[-1].type == "cuda" else make)(*key))
