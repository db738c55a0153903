"""Limits on the memory that a network from someone else's card may ask for."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from napari_transgunet.networks.base import Network


class Rationed(TorchFunctionMode):
    """Layers made in this thread get this many weights in all. They are counted as they are
    reserved, before any is filled in."""

    def __init__(self, weights: int) -> None:
        super().__init__()
        self._left = weights

    def __torch_function__(
        self, func: Callable, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        self._left -= result.numel() if func is torch.empty else 0
        if self._left < 0:
            raise RuntimeError("The network has more weights than were stored.")
        return result


class _Largest(TorchDispatchMode):
    bytes = 0

    def __torch_dispatch__(
        self, func: Callable, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        sizes = (x.untyped_storage().nbytes() for x in tree_leaves(result) if isinstance(x, Tensor))
        self.bytes = max([self.bytes, *sizes])
        if "scaled_dot_product" in str(func):  # Not every runtime spares itself the scores.
            queries, keys = args[:2]
            self.bytes = max(self.bytes, 4 * queries.shape[:-1].numel() * keys.shape[-2])
        return result


def largest_tensor(network: Network, size: tuple[int, int]) -> int:
    """In bytes, of those that one frame of this size passes through. Nothing is computed."""
    with torch.no_grad(), FakeTensorMode(allow_non_fake_inputs=True), _Largest() as largest:
        network.eval().explain(torch.empty(1, network.channels, *size))
    return largest.bytes
