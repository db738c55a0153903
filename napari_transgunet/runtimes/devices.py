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
    """A job script may set one of a launcher's variables, which alone means nothing."""
    try:
        number, total = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        rank = Rank(number, total, int(os.environ.get("LOCAL_RANK", 0)))
    except KeyError, ValueError:
        return Rank(0, 1, 0)
    if not 0 <= number < total:
        raise InputError(f"RANK is {number} and WORLD_SIZE is {total}; correct or unset them.")
    return rank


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
