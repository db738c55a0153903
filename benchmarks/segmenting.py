"""From Python: the tuned path against plain float32 PyTorch on the same device, then each feature
on a small and a large scan.

python benchmarks/segmenting.py
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import median_ms, once_ms, picture, unit_b_ms, volume

from napari_transgunet import ClickEditor, load_model
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import read_network, save_model
from napari_transgunet.models.loading import model_folder, starter_cards
from napari_transgunet.models.model import Model
from napari_transgunet.networks import ATFFConfig, TransGUNetConfig, build_network
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.scan import Scan


def as_scan(array: np.ndarray) -> Scan:
    shape = array.shape[: 2 if array.shape[-1] == 3 else 3]
    return Scan(array, Geometry.unplaced(shape, (1.0, 0.7, 0.7)[-len(shape) :]))


def compare(title: str, name: str | Path, array: np.ndarray, b: float) -> None:
    scan, tuned = as_scan(array), load_model(name)
    network = read_network(model_folder(name), tuned.card)
    plain = Model(tuned.card, TorchEngine(network, choose_device()))
    slices, repeats = (len(array), 3) if scan.is_volume else (1, 9)
    fast, slow = (median_ms(partial(m.segment, scan), repeats) / slices for m in (tuned, plain))
    print(f"| {title} | {slow:.1f} | {fast:.1f} | {slow / fast:.1f} | B/{b / fast:.1f} |")


def features(slices: int) -> dict[str, float]:
    """Each is timed once, as a user meets it."""
    scan, middle = as_scan(volume(slices)), slices // 2
    result = load_model("abdomen").begin(scan)
    times = {"Segment": once_ms(lambda: list(result.fill()))}
    liver = np.argwhere(result.labels[middle] == 1)
    inside = (middle, *liver[len(liver) // 2])
    result.map("attention", 0)
    editor = ClickEditor(scan, result.labels)
    editor.click((0, 256, 256))
    jobs = {
        "A slice's first map": partial(result.map, "attention", middle),
        "Its neighbours": partial(result.neighbours, inside),
        "Click": partial(editor.click, (middle, 100, 256)),
        "Keep the largest piece": editor.keep_largest,
        "Fill holes": editor.fill_holes,
        "Smooth": editor.smooth,
        "Grow by 2": partial(editor.grow, 2),
        "Undo": editor.undo,
        "Fill between every tenth slice": partial(editor.fill_between, 1, range(0, slices, 10)),
    }
    return times | {title: once_ms(job) for title, job in jobs.items()}


def main() -> None:
    b = unit_b_ms()
    print(f"B = {b:.0f} ms; tuned path: {load_model('abdomen').engine.description}")
    print("| Job | PyTorch, ms | Tuned, ms | Ratio | In B |")
    compare("`abdomen`, one 512 x 512 slice", "abdomen", volume(1)[0], b)
    for name, card in starter_cards().items():
        if card.preprocessing.plane == "stored":
            compare(f"`{name}`, a 720 x 576 picture", name, picture(), b)
        else:
            compare(f"`{name}`, each slice of 100", name, volume(100), b)
    compare("`polyp`, a 3840 x 2160 picture", "polyp", picture(3840, 2160), b)
    with TemporaryDirectory() as temporary:
        for config in (TransGUNetConfig(), ATFFConfig()):
            folder = Path(temporary, config.kind)
            card = Card(name=config.kind, network=config, labels=(Label.numbered(1),))
            save_model(folder, card, build_network(config, 1))
            compare(f"{config.kind}, the paper's size, untrained", folder, picture(), b)
    small, large = features(30), features(300)
    print("\n| Feature, ms | 30 slices | 300 slices |")
    for title in small:
        print(f"| {title} | {small[title]:.0f} | {large[title]:.0f} |")


if __name__ == "__main__":
    main()
