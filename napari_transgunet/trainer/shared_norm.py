"""Batch norm over the batch of all processes.

PyTorch's SyncBatchNorm needs GPUs and replaces modules, which loses the activation that timm
builds into its norm layers. This stands in for the function instead, on any device and encoder.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class SharedBatchNorm(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is F.batch_norm and kwargs and kwargs["training"]:
            return _normalise(*args, **kwargs)
        return func(*args, **(kwargs or {}))


class _MeanOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total / distributed.get_world_size()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _MeanOverProcesses.apply(gradient)


def _normalise(
    maps: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    *,
    weight: Tensor,
    bias: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    values = maps.float().movedim(1, -1)
    own_variance, own_mean = torch.var_mean(values.flatten(0, -2), 0, correction=0)
    moments = torch.stack([own_mean.double(), own_variance.double() + own_mean.double() ** 2])
    mean, square = _MeanOverProcesses.apply(moments)
    mean, variance = mean.float(), (square - mean**2).float()
    count = values[..., 0].numel() * distributed.get_world_size()
    running_mean.data.lerp_(mean.detach(), momentum)
    running_var.data.lerp_(variance.detach() * count / (count - 1), momentum)
    normed = (values - mean) * (weight * (variance + eps).rsqrt()) + bias
    return normed.movedim(-1, 1).to(maps.dtype)
