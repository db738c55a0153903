"""What the benchmarks share: clocks, the unit B, and inputs that need no data set."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import cv2
import numpy as np
import psutil
from pydicom.examples import get_path

from napari_transgunet import read_scan

TRANSGUNET = Path(sys.executable).with_name("transgunet")


def once_ms(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start)


def median_ms(job: Callable[[], object], repeats: int = 15) -> float:
    """After one run that is not counted."""
    job()
    return statistics.median(once_ms(job) for _ in range(repeats))


def unit_b_ms() -> float:
    """B: four float32 passes of ResNet-50 over one 352 x 352 image."""
    import timm
    import torch

    network, image = timm.create_model("resnet50").eval(), torch.rand(1, 3, 352, 352)
    with torch.no_grad():
        return 4 * median_ms(lambda: network(image))


def watched(*command: object) -> tuple[float, float]:
    """A process's seconds from start to end, and its peak memory in GB."""
    start, peak, said = time.perf_counter(), 0, TemporaryFile()  # noqa: SIM115
    run = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=said)
    while run.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, run.memory_info().rss)
        time.sleep(0.01)
    if run.returncode:
        said.seek(0)
        sys.exit(said.read().decode())
    return time.perf_counter() - start, peak / 1e9


def volume(slices: int) -> np.ndarray:
    """The sample at 512 x 512, with noise. Organs fill every slice, which is the slowest case."""
    sample = cv2.resize(read_scan(get_path("overlay")).array, (512, 512)).astype(np.int16)
    return sample + np.random.default_rng(0).integers(0, 20, (slices, 512, 512), np.int16)


def picture(width: int = 720, height: int = 576) -> np.ndarray:
    return cv2.resize(read_scan(get_path("rgb_color")).array, (width, height))
