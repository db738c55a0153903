"""The tuned CPU path: the PyTorch network, exported once and compiled by OpenVINO."""

import hashlib
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from platformdirs import user_cache_path

from napari_transgunet import networks
from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write
from napari_transgunet.runtimes.engine import TORCH_IN_USE, Engine

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network

# OpenVINO reports its own import to Intel, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

CACHE_BYTES = 1e9


@cache
def _core() -> ov.Core:
    """One for good: cores that are freed out of order leave the next signal a dangling stack."""
    return ov.Core()


class OpenVINOEngine(Engine):
    """With the export cached, this never imports torch."""

    batch_size = 16

    def __init__(self, build: Callable[[], "Network"], size: tuple[int, int], key: str) -> None:
        self._graph = _cached_graph(build, size, key)
        fast = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._precision = "bf16" if fast else "f32"
        self.description = f"CPU (OpenVINO, {'bfloat16' if fast else 'float32'})"
        self._queues: dict[str, ov.AsyncInferQueue] = {}
        self._names = [output.any_name for output in self._graph.outputs]
        self._lock = Lock()

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        wanted = names or self._names
        results: dict[str, list[Any]] = {name: [None] * len(batch) for name in wanted}

        def collect(request: ov.InferRequest, number: int) -> None:
            for name in wanted:
                results[name][number] = request.get_tensor(name).data.copy()

        with self._lock:
            # One image gets every core. Of several, each gets a core of its own, which is faster.
            queue = self._queue("LATENCY" if len(batch) == 1 else "THROUGHPUT")
            queue.set_callback(collect)
            for number, image in enumerate(batch):
                queue.start_async(image[None], number)
            queue.wait_all()
        return {name: np.concatenate(parts) for name, parts in results.items()}

    def _queue(self, aim: str) -> ov.AsyncInferQueue:
        if aim not in self._queues:
            options = {
                "PERFORMANCE_HINT": aim,
                "INFERENCE_PRECISION_HINT": self._precision,
                "ENABLE_CPU_PINNING": False,
            }
            compiled = _core().compile_model(self._graph, "CPU", options)
            self._queues[aim] = ov.AsyncInferQueue(compiled)
        return self._queues[aim]


def _cached_graph(build: Callable[[], "Network"], size: tuple[int, int], key: str) -> ov.Model:
    """The cache only saves time: one that is damaged or cannot be written is done without."""
    digest = hashlib.sha256(f"{key} {size} {ov.get_version()}".encode())
    for source in [Path(__file__), *sorted(Path(networks.__file__).parent.rglob("*.py"))]:
        digest.update(source.read_bytes())
    path = user_cache_path("napari-transgunet", appauthor=False) / f"{digest.hexdigest()[:32]}.xml"
    with suppress(OSError):
        os.utime(path.with_suffix(".bin"))
    with suppress(RuntimeError):
        return _core().read_model(path)
    with TORCH_IN_USE:
        graph = _export(build(), size)
    with suppress(InputError, RuntimeError), atomic_write(path) as draft:
        ov.save_model(graph, draft, compress_to_fp16=False)
        draft.with_suffix(".bin").replace(path.with_suffix(".bin"))
        prune(path.parent)
    return graph


def prune(folder: Path) -> None:
    """Keep the exports that were used last, as many as fit, and always the latest."""
    with suppress(OSError):  # Another process may be pruning too, or have an export open.
        latest = sorted(folder.glob("*.bin"), key=os.path.getmtime, reverse=True)
        for path, total in zip(latest, accumulate(map(os.path.getsize, latest)), strict=True):
            if total > CACHE_BYTES and path != latest[0]:
                path.unlink()
                path.with_suffix(".xml").unlink(missing_ok=True)


def _export(network: "Network", size: tuple[int, int]) -> ov.Model:
    import torch

    class Explained(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return tuple(self.network.explain(images).values())

    example = torch.zeros(1, network.channels, *size)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        names = list(network.eval().explain(example))
        program = torch.export.export(Explained().eval(), (example,), strict=False)
        graph = ov.convert_model(program, input=list(example.shape))
    for output, name in zip(graph.outputs, names, strict=True):
        output.get_tensor().set_names({name})
    return graph
