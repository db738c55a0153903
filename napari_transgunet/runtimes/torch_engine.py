"""A network run by PyTorch itself: the GPU path, and the float32 reference on a CPU."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from napari_transgunet.errors import InputError
from napari_transgunet.networks.base import Network


@contextmanager
def enough_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The GPU has run out of memory; {remedy}.") from error


class TorchEngine:
    def __init__(self, network: Network, device: str | torch.device = "cpu") -> None:
        self._device = torch.device(device)
        self._network = network.to(self._device).eval()
        self._half = self._device.type == "cuda"
        precision = "float16" if self._half else "float32"
        self.description = f"{self._device.type.upper()} (PyTorch, {precision})"
        self.batch_size = 8 if self._device.type == "cpu" else 16

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        with (
            enough_memory("close the programs that use it, or choose the CPU"),
            torch.no_grad(),
            torch.autocast(self._device.type, enabled=self._half),
        ):
            tensors = self._network.explain(torch.from_numpy(batch).to(self._device))
        wanted = {name: tensors[name] for name in names or tensors}
        return {
            name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()
            for name, tensor in wanted.items()
        }
