"""A detour around a slow kernel in mixed-precision training on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import MethodType

import torch
from torch import Tensor, nn


@contextmanager
def float32_depthwise(network: nn.Module) -> Iterator[None]:
    """In bfloat16, the gradient of a wide or strided depthwise kernel has no fast path, and takes
    up to twenty times as long as in float32."""
    slow = [
        layer
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d)
        and layer.groups == layer.in_channels > 1
        and (layer.kernel_size[0] > 3 or layer.stride[0] > 1)
        and layer.weight.requires_grad
        and layer.weight.is_cpu
    ]
    for layer in slow:
        layer.forward = MethodType(_in_float32, layer)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for layer in slow:
            del layer.forward


def _in_float32(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, maps.float()).to(maps.dtype)
