"""The tuned path against the same model in plain float32 PyTorch.

python benchmarks/segmenting.py
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import nibabel
import numpy as np
import psutil
from pydicom.examples import get_path
from timing import median_ms, unit_b_ms

from napari_transgunet import load_model, read_scan
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import read_network, save_model
from napari_transgunet.models.loading import model_folder, starter_cards
from napari_transgunet.models.model import Model
from napari_transgunet.networks import ATFFConfig, TransGUNetConfig, build_network
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan


def compare(title: str, name: str | Path, array: np.ndarray, axes: int, b: float) -> None:
    scan = Scan(array, Geometry.unplaced(array.shape[:axes]))
    tuned = load_model(name)
    plain = Model(tuned.card, TorchEngine(read_network(model_folder(name), tuned.card)))
    slices, repeats = (len(array), 3) if scan.is_volume else (1, 15)
    fast, slow = (median_ms(partial(m.segment, scan), repeats) / slices for m in (tuned, plain))
    print(f"| {title} | {slow:.1f} | {fast:.1f} | {slow / fast:.1f}x | B/{b / fast:.1f} |")


def time_command(volume: np.ndarray, folder: Path, b: float) -> None:
    path = folder / "large.nii.gz"
    nibabel.Nifti1Image(volume.T, np.diag([-0.7, -0.7, 1, 1])).to_filename(path)
    command = [Path(sys.executable).with_name("transgunet"), "segment", path]
    start, peak = time.perf_counter(), 0
    run = psutil.Popen(
        [*command, "--model", "abdomen", "--out", folder / "out"], stdout=subprocess.DEVNULL
    )
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    if run.returncode:
        sys.exit("The command failed.")
    print(f"{volume.shape}: {seconds:.1f} s, {1000 * seconds / b:.1f} B, {peak / 1e9:.2f} GB")


def main() -> None:
    rng, b = np.random.default_rng(0), unit_b_ms()
    sample = cv2.resize(read_scan(get_path("overlay")).array, (512, 512)).astype(np.int16)
    volume = sample + rng.integers(0, 20, (300, 512, 512), np.int16)
    picture = cv2.resize(read_scan(get_path("rgb_color")).array, (720, 576))
    print(f"B = {b:.0f} ms; tuned path: {load_model('abdomen').engine.description}")
    print("| Job | Plain PyTorch, ms | Tuned, ms | Ratio | Tuned, in B |\n|---|---|---|---|---|")
    compare("`abdomen`, one 512 x 512 slice", "abdomen", sample, 2, b)
    compare("`abdomen`, each slice of 100", "abdomen", volume[:100], 3, b)
    for name, card in starter_cards().items():
        if card.preprocessing.plane == "stored":
            compare(f"`{name}`, a 720 x 576 picture", name, picture, 2, b)
    with TemporaryDirectory() as temporary:
        for config in (TransGUNetConfig(), ATFFConfig()):
            folder = Path(temporary, config.kind)
            card = Card(name=config.kind, network=config, labels=(Label.numbered(1),))
            save_model(folder, card, build_network(config, 1))
            compare(f"{config.kind}, the paper's size, untrained", folder, picture, 2, b)
        time_command(volume, Path(temporary), b)


if __name__ == "__main__":
    main()
