"""The tuned path on NVIDIA GPUs. Run it from one thread at a time."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from napari_transgunet.networks.base import Network
from napari_transgunet.runtimes.torch_engine import TorchEngine, as_float32

_FRAME_BYTES = 400e6
"""A first guess at what a frame of 352 x 352 needs. Too low a guess only costs a halving."""
_LARGEST_PART = 32
_LARGEST_REPLAYED = 4
"""Up to this many frames, launching the kernels takes longer than running them."""

Pass = Callable[[Tensor], dict[str, Tensor]]


class CudaEngine(TorchEngine):
    def __init__(self, network: Network, device: str) -> None:
        super().__init__(in_float16(network), device)
        network.to(memory_format=torch.channels_last)
        self.description = "CUDA (PyTorch, float16)"
        free, _total = torch.cuda.mem_get_info(self._device)
        self._part_size = int(np.clip(free / 2 / _FRAME_BYTES, 1, _LARGEST_PART))
        self.batch_size = 2 * self._part_size  # One part travels while the other is computed.
        self._uploads = torch.cuda.Stream(self._device)
        self._passes: dict[torch.Size, Pass] = {}

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        with torch.cuda.device(self._device):
            return super().run(batch, names)

    def _shrink(self, count: int) -> None:
        super()._shrink(count)
        torch.cuda.current_stream().synchronize()
        self._passes.clear()  # Each recording holds memory of its own.

    def _run(self, images: Tensor, names: Sequence[str] | None) -> dict[str, Tensor]:
        """Only queues the work. `_joined` waits for it."""
        computing = torch.cuda.current_stream()
        with torch.cuda.stream(self._uploads):
            images = images.pin_memory().to(self._device, non_blocking=True)
        computing.wait_stream(self._uploads)
        images.record_stream(computing)
        if images.shape not in self._passes:
            self._passes[images.shape] = self._fastest_pass(images)
        tensors = self._passes[images.shape](images)
        return {x: as_float32(tensors[x]).to("cpu", non_blocking=True) for x in names or tensors}

    def _explain(self, images: Tensor) -> dict[str, Tensor]:
        return self._network.explain(images.to(torch.float16, memory_format=torch.channels_last))

    def _joined(self, parts: list[dict[str, Tensor]]) -> dict[str, np.ndarray]:
        torch.cuda.current_stream().synchronize()
        return super()._joined(parts)

    def _fastest_pass(self, images: Tensor) -> Pass:
        """Not every timm encoder can be recorded, so a recording must first prove itself, on other
        frames than it was made with."""
        if len(images) > _LARGEST_REPLAYED:
            return self._without_cudnn
        with suppress(RuntimeError):
            replay, trial = self._recorded(images), torch.rand_like(images)
            logits = replay(trial)["logits"], self._explain(trial)["logits"]
            if torch.allclose(*logits, rtol=0.02, atol=0.05):
                return replay
        return self._explain

    def _without_cudnn(self, images: Tensor) -> dict[str, Tensor]:
        """cuDNN compiles every depthwise convolution anew for each number of frames, which takes
        several times as long as a whole volume."""
        with torch.backends.cudnn.flags(enabled=False):
            return self._explain(images)

    def _recorded(self, example: Tensor) -> Pass:
        """A CUDA graph. What it returns is overwritten by its next replay."""
        slot, graph, aside = example.clone(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):
            for _ in range(3):  # Libraries set themselves up, which cannot be recorded.
                self._explain(slot)
            with torch.cuda.graph(graph, stream=aside, capture_error_mode="thread_local"):
                tensors = self._explain(slot)
        torch.cuda.current_stream().wait_stream(aside)

        def replay(images: Tensor) -> dict[str, Tensor]:
            slot.copy_(images)
            graph.replay()
            return tensors

        return replay


def in_float16(network: Network) -> Network:
    """Converted once, where autocast would convert around every layer. Batch norm keeps float32,
    since a variance may lie beyond float16's range."""
    for layer in network.modules():
        if not isinstance(layer, torch.nn.BatchNorm2d):
            for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
                tensor.data = tensor.half() if tensor.is_floating_point() else tensor.data
    return network
