"""Running the refiner that comes with the package."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from napari_transgunet.editing.glimpse import SIDE
from napari_transgunet.models.hub import checksum
from napari_transgunet.models.logits import enlarge
from napari_transgunet.runtimes.engine import Engine, Source, open_engine

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network

WEIGHTS = Path(__file__).with_name("refiner.safetensors")
_loading = Lock()


def refine(seen: np.ndarray) -> np.ndarray:
    """From `glimpse.as_input` to the structure's logits, (SIDE, SIDE).

    The crop is also seen upside down, which a second core does at the same time.
    """
    with _loading:
        engine = _engine()
    plain, turned = engine.run(np.stack([seen, seen[:, ::-1, ::-1]]), ["logits"])["logits"][:, 0]
    return enlarge((plain + turned[::-1, ::-1]) / 2, (SIDE, SIDE))


def warm_up() -> None:
    """The first time on a machine this takes seconds."""
    refine(np.zeros((8, SIDE, SIDE), np.float32))


@cache
def _engine() -> Engine:
    """On the CPU, where a pass takes less time than waking a GPU."""
    return open_engine(Source(_network, (SIDE, SIDE), checksum(WEIGHTS)), "cpu")


def _network() -> Network:
    from safetensors.torch import load_file

    from napari_transgunet.networks.refiner import Refiner

    network = Refiner()
    network.load_state_dict(load_file(WEIGHTS))
    return network
