"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable


def median_ms(job: Callable[[], object], repeats: int = 15) -> float:
    """After one run that is not counted."""
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def unit_b_ms() -> float:
    """B: four float32 passes of ResNet-50 over one 352 x 352 image."""
    import timm
    import torch

    network, image = timm.create_model("resnet50").eval(), torch.rand(1, 3, 352, 352)
    with torch.no_grad():
        return 4 * median_ms(lambda: network(image))
