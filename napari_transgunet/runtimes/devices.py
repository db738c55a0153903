"""Which device to run on."""

import ctypes
import os
import platform
import re
from typing import NamedTuple

from napari_transgunet.errors import InputError


class Rank(NamedTuple):
    """This process among those that `accelerate launch` or `torchrun` started."""

    number: int
    total: int
    on_machine: int


def launch_rank() -> Rank:
    defaults = {"RANK": 0, "WORLD_SIZE": 1, "LOCAL_RANK": 0}
    return Rank(*(int(os.environ.get(name, default)) for name, default in defaults.items()))


def choose_device(wanted: str = "auto") -> str:
    """Check a device's name, or turn auto into the best one. Launched processes get a card each."""
    wanted = wanted.lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", wanted):
        raise InputError(f"There is no device {wanted!r}; use auto, cpu, cuda, cuda:N or mps.")
    if wanted == "cpu" or (wanted == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = ["cuda", *cards] if cards and torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if wanted in ("auto", "cuda") and "cuda" in present:
        return cards[launch_rank().on_machine % len(cards)]
    if wanted == "auto":
        return present[0]
    if wanted not in present:
        raise InputError(f"PyTorch finds no {wanted} device here; use {' or '.join(present)}.")
    return wanted


def _may_have_gpu() -> bool:
    """Looks for a driver, because importing torch takes longer than segmenting on a CPU."""
    if platform.system() == "Darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1")
    except OSError:
        return False
    return True
