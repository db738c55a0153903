"""What a runtime offers, and the choice of one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from napari_transgunet.runtimes.devices import choose_device

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network


class Engine(Protocol):
    description: str
    """For the user, such as "CPU (OpenVINO, bfloat16)"."""
    batch_size: int

    def run(self, batch: np.ndarray, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """These tensors of `Network.explain`, or all, for (N, 3, H, W) float32 images."""


def open_engine(
    build: Callable[[], "Network"], size: tuple[int, int], key: str, device: str = "auto"
) -> Engine:
    """The fastest engine on `device`. `key` identifies the network and its weights."""
    device = choose_device(device)
    if device == "cpu":
        from napari_transgunet.runtimes.openvino_engine import OpenVINOEngine

        return OpenVINOEngine(build, size, key)
    from napari_transgunet.runtimes.torch_engine import TorchEngine

    return TorchEngine(build(), device)
