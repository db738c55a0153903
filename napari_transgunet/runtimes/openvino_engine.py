"""The tuned CPU path: the PyTorch network, exported once and compiled by OpenVINO."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from napari_transgunet import networks
from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write
from napari_transgunet.runtimes import exporting
from napari_transgunet.runtimes.engine import Engine, Source
from napari_transgunet.runtimes.quiet_openvino import core, ov

CACHE_BYTES = 1e9


class OpenVINOEngine(Engine):
    """With the export cached, this never imports torch."""

    batch_size = 16

    def __init__(self, source: Source) -> None:
        self._graph = _cached_graph(source)
        fast = "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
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
            compiled = core().compile_model(self._graph, "CPU", options)
            self._queues[aim] = ov.AsyncInferQueue(compiled)
        return self._queues[aim]


def _cached_graph(source: Source) -> ov.Model:
    """The cache only saves time: one that is damaged or cannot be written is done without."""
    digest = hashlib.sha256(f"{source.key} {source.size} {ov.get_version()}".encode())
    for code in [Path(exporting.__file__), *sorted(Path(networks.__file__).parent.rglob("*.py"))]:
        digest.update(code.read_bytes())
    path = user_cache_path("napari-transgunet", appauthor=False) / f"{digest.hexdigest()[:32]}.xml"
    with suppress(OSError):
        os.utime(path.with_suffix(".bin"))
    with suppress(RuntimeError):
        return core().read_model(path)
    source.fetch()
    graph = exporting.export(source.build, source.size)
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
