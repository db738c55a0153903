"""A network run by PyTorch itself, on any device. On a CPU it is the float32 reference."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from napari_transgunet.errors import InputError
from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.engine import Engine, frames_at_once


@contextmanager
def enough_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The GPU has run out of memory; {remedy}.") from error


def half_precision(device: str) -> torch.dtype | None:
    """The 16-bit type that this kind of device has hardware for, if any."""
    if device == "cuda":
        has_bfloat = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat else torch.float16
    return torch.bfloat16 if device == "cpu" and torch.cpu._is_avx512_bf16_supported() else None


class TorchEngine(Engine):
    def __init__(
        self, network: Network, device: str | torch.device = "cpu", fast: bool = False
    ) -> None:
        """It keeps to float32, unless it is to be `fast` and the device has half precision."""
        self._device = torch.device(device)
        self._network = network.to(self._device).eval()
        self._half = half_precision(self._device.type) if fast else None
        precision = str(self._half or torch.float32).removeprefix("torch.")
        self.description = f"{self._device.type.upper()} (PyTorch, {precision})"
        self.batch_size = self._part_size = 8 if self._device.type == "cpu" else 16

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """In parts, which are halved for good whenever memory runs out."""
        count = min(len(batch), frames_at_once(self._part_size, batch.shape[-2:]))
        while True:
            try:
                with torch.no_grad():
                    parts = [self._run(x, names) for x in torch.from_numpy(batch).split(count)]
                return self._joined(parts)
            except RuntimeError as error:  # On MPS, only its words tell what it is.
                if count == 1 or "out of memory" not in str(error):
                    raise
                count = count // 2
                self._shrink(count)

    def _shrink(self, count: int) -> None:
        self._part_size = count

    def _run(self, images: Tensor, names: Sequence[str] | None) -> dict[str, Tensor]:
        """From the host's memory, and back to it."""
        tensors = self._explain(images.to(self._device))
        return {name: as_float32(tensors[name]).cpu() for name in names or tensors}

    def _explain(self, images: Tensor) -> dict[str, Tensor]:
        if not self._half:
            return self._network.explain(images)
        with torch.autocast(self._device.type, self._half, cache_enabled=False):
            return self._network.explain(images.contiguous(memory_format=torch.channels_last))

    def _joined(self, parts: list[dict[str, Tensor]]) -> dict[str, np.ndarray]:
        return {name: np.concatenate([part[name].numpy() for part in parts]) for name in parts[0]}


def as_float32(tensor: Tensor) -> Tensor:
    """Whole numbers stay as they are."""
    return tensor.float() if tensor.is_floating_point() else tensor
