"""The two networks. Their configurations can be read without importing torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from napari_transgunet.networks.atff.config import ATFFConfig
from napari_transgunet.networks.transgunet.config import TransGUNetConfig

if TYPE_CHECKING:
    from napari_transgunet.networks.atff.network import ATFF
    from napari_transgunet.networks.base import Network
    from napari_transgunet.networks.transgunet.network import TransGUNet

__all__ = ["ATFF", "ATFFConfig", "NetworkConfig", "TransGUNet", "TransGUNetConfig", "build_network"]

NetworkConfig = TransGUNetConfig | ATFFConfig

_CLASSES = {"transgunet": "TransGUNet", "atff": "ATFF"}


def __getattr__(name: str) -> Any:
    if name not in _CLASSES.values():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.lower()}.network"), name)


def build_network(config: NetworkConfig, labels: int) -> Network:
    """The network that `config` describes, with random weights."""
    return __getattr__(_CLASSES[config.kind])(config, labels)
