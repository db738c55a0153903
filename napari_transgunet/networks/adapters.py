"""Low-rank adapters (Hu et al. 2022), which let a large encoder learn while it stays frozen."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def add_adapters(encoder: nn.Module, layers: re.Pattern[str], rank: int) -> None:
    """Freeze the encoder's backbone, which alone is pretrained. In modules whose names match
    `layers`, linear layers get an adapter, and norms and biases go on learning. Not a
    convolution's, whose gradient costs as much as its kernel's."""
    encoder.get_submodule("backbone").requires_grad_(False)
    for name, module in encoder.get_submodule("backbone").named_modules(prefix="backbone"):
        if not layers.search(name) or isinstance(module, nn.Conv2d):
            continue
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(parameter.ndim == 1)
        if isinstance(module, nn.Linear):
            _attach(module, rank)


def restore_adapters(network: nn.Module, learned: dict[str, Tensor]) -> None:
    """Put a `learned_state` back, so that it can go on learning while the rest stays frozen."""
    for name, value in learned.items():
        if name.endswith(".adapter_down"):
            layer = network.get_submodule(name.removesuffix(".adapter_down"))
            if value.shape[1:] != layer.get_parameter("weight").shape[1:]:
                raise RuntimeError(f"{name} does not fit its layer.")
            _attach(layer, len(value))
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(name in learned)
    network.load_state_dict(network.state_dict() | learned)


def _attach(layer: nn.Module, rank: int) -> None:
    outputs, inputs = layer.get_parameter("weight").shape
    layer.adapter_down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
    layer.adapter_up = nn.Parameter(torch.zeros(outputs, rank))
    layer.register_forward_hook(_adapted)


def _adapted(module: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    down, up = module.get_parameter("adapter_down"), module.get_parameter("adapter_up")
    return output + F.linear(F.linear(inputs[0], down), up)


def learned_state(network: nn.Module) -> dict[str, Tensor]:
    """The state without what is frozen."""
    frozen = {name for name, value in network.named_parameters() if not value.requires_grad}
    return {name: value for name, value in network.state_dict().items() if name not in frozen}


@torch.no_grad()
def blend(network: nn.Module, earlier: dict[str, Tensor], share: float) -> None:
    """Keep only this share of what was learned since an `earlier` copy of the `learned_state`."""
    for name, value in learned_state(network).items():
        if value.is_floating_point():
            value.lerp_(earlier[name].to(value.device), 1 - share)


def merged(base: dict[str, Tensor], learned: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of a plain network that computes the same as the adapted one."""
    state = base | learned
    for name in learned:
        if name.endswith(".adapter_up"):
            layer = name.removesuffix("adapter_up")
            up, down = state.pop(name).float(), state.pop(f"{layer}adapter_down").float()
            state[f"{layer}weight"] = state[f"{layer}weight"].clone().addmm_(up, down)
    return state
