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
    def __init__(
        self, network: Network, device: str | torch.device = "cpu", fast: bool = False
    ) -> None:
        """On a CPU it keeps to float32, unless it is to be `fast` and the CPU has bfloat16."""
        self._device = torch.device(device)
        self._network = network.to(self._device).eval()
        in_bfloat = fast and self._device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self._half = self._device.type == "cuda" or in_bfloat
        precision = "bfloat16" if in_bfloat else "float16" if self._half else "float32"
        self.description = f"{self._device.type.upper()} (PyTorch, {precision})"
        self.batch_size = 8 if self._device.type == "cpu" else 16

    def _batch_for(self, size: Sequence[int]) -> int:
        """Fewer of frames that are large, so that memory stays bounded."""
        return max(1, min(self.batch_size, self.batch_size * 352**2 // (size[0] * size[1])))

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        with (
            enough_memory("close the programs that use it, or choose the CPU"),
            torch.no_grad(),
            torch.autocast(self._device.type, enabled=self._half),
        ):
            parts = torch.from_numpy(batch).split(self._batch_for(batch.shape[-2:]))
            outputs = [self._run(part, names) for part in parts]
        return {name: np.concatenate([part[name] for part in outputs]) for name in outputs[0]}

    def _run(self, images: torch.Tensor, names: Sequence[str] | None) -> dict[str, np.ndarray]:
        layout = torch.channels_last if self._half else torch.contiguous_format
        tensors = self._network.explain(images.to(self._device, memory_format=layout))
        wanted = {name: tensors[name] for name in names or tensors}
        return {
            name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()
            for name, tensor in wanted.items()
        }
