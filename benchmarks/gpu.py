"""On an NVIDIA card: the networks alone against plain float32 PyTorch there, and a whole CT.

python benchmarks/gpu.py
"""

from copy import deepcopy
from functools import partial

import numpy as np
import torch
from segmenting import as_scan
from timing import median_ms, once_ms, volume

from napari_transgunet import load_model
from napari_transgunet.networks import ATFFConfig, TransGUNetConfig, build_network
from napari_transgunet.runtimes.cuda_engine import CudaEngine
from napari_transgunet.runtimes.torch_engine import TorchEngine


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Network at 352 x 352 | Frames | PyTorch, ms a frame | Tuned | Ratio |")
    for config in (TransGUNetConfig(), ATFFConfig()):
        network = build_network(config, 1)
        engines = TorchEngine(deepcopy(network), "cuda"), CudaEngine(network, "cuda")
        for count, repeats in ((1, 30), (64, 5)):
            frames = np.random.default_rng(0).random((count, 3, 352, 352), np.float32)
            runs = (partial(engine.run, frames, ["logits"]) for engine in engines)
            slow, fast = (median_ms(run, repeats) / count for run in runs)
            print(f"| {config.kind} | {count} | {slow:.2f} | {fast:.2f} | {slow / fast:.1f} |")
    segment = partial(load_model("abdomen", "cuda").segment, as_scan(volume(300)))
    first, later = once_ms(segment), median_ms(segment, 3)
    print(f"`abdomen` on 512 x 512 x 300: {first:.0f} ms the first time, then {later:.0f} ms")


if __name__ == "__main__":
    main()
