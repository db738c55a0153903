"""What a runtime offers, and the choice of one."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from napari_transgunet.runtimes.devices import choose_device

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network

Build = Callable[[], "Network"]


class Source(NamedTuple):
    """A network that is made only if an engine needs it."""

    build: Build
    """It may be pickled, and called in another process."""
    size: tuple[int, int]
    key: str
    """Identifies the network and its weights."""
    fetch: Callable[[], object] = lambda: None
    """Called before `build`, in this process, to download what that needs."""


class Engine(Protocol):
    description: str
    """For the user, such as "CPU (OpenVINO, bfloat16)"."""
    batch_size: int
    """How many frames of up to 352 x 352 keep it busy."""
    notices: tuple[str, ...] = ()
    """Sentences for the user on how it has fared."""

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """These tensors of `Network.explain`, or all, for (N, 3, H, W) float32 images."""


def frames_at_once(batch_size: int, size: Sequence[int]) -> int:
    """Fewer of frames that are large, so that memory stays bounded."""
    return max(1, min(batch_size, batch_size * 352**2 // (size[0] * size[1])))


def open_engine(source: Source, device: str = "auto") -> Engine:
    """The fastest engine on `device`."""
    if (device := choose_device(device)) == "cpu":
        return _on_cpu(source)
    source.fetch()
    return Guarded(partial(_on_gpu, source.build(), device), partial(_on_cpu, source))


def _on_cpu(source: Source) -> Engine:
    from napari_transgunet.runtimes.openvino_engine import OpenVINOEngine

    return OpenVINOEngine(source)


def _on_gpu(network: Network, device: str) -> Engine:
    from napari_transgunet.runtimes.cuda_engine import CudaEngine
    from napari_transgunet.runtimes.torch_engine import TorchEngine

    return TorchEngine(network, device) if device == "mps" else CudaEngine(network, device)


class Guarded(Engine):
    """A GPU's engine, which hands over to the CPU's for good once the GPU fails: it may lack an
    operator, have no memory for even one frame, or overflow in half precision."""

    def __init__(self, on_gpu: Callable[[], Engine], on_cpu: Callable[[], Engine]) -> None:
        self._on_cpu, self._lock = on_cpu, Lock()
        try:
            self._use(on_gpu())
        except RuntimeError as error:
            self._hand_over(error)

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        with self._lock:
            if not self.notices:
                try:
                    outputs = self._engine.run(batch, names)
                    if np.isfinite(outputs.get("logits", 0)).all():
                        return outputs
                    self._hand_over("its results are not numbers")
                except RuntimeError as error:
                    self._hand_over(error)
            return self._engine.run(batch, names)

    def _hand_over(self, cause: object) -> None:
        self._use(self._on_cpu())
        brief = str(cause).partition("\n")[0].partition(". ")[0]
        self.notices = (f"The GPU failed ({brief}), so the CPU does the work.",)

    def _use(self, engine: Engine) -> None:
        self._engine = engine
        self.description, self.batch_size = engine.description, engine.batch_size
