"""Do graph neighbours keep to one side of an edge, and does uncertainty find the worst cases?

python benchmarks/explaining.py MODEL SPLIT_FOLDER...

For a model of one label, and folders of pictures with images/ and masks/.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation, map_coordinates
from scipy.stats import spearmanr

from napari_transgunet import load_model
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.preprocessing import Slicer
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.recipe import Source


def same_side(result: Segmentation, truth: np.ndarray) -> list[tuple[bool, float, float]]:
    """For each patch that touches one on the other side of the true edge: whether it is inside,
    and the share on its side of its graph neighbours and of as many spatially nearest patches."""
    tensors = result.explain().tensors
    truth = truth[Slicer(result.scan, result.card.preprocessing).frame(0).box]
    grid = tensors["nodes"].shape[:2]
    cells = np.indices(grid).reshape(2, -1).T
    centres = (cells + 0.5) * truth.shape / grid - 0.5
    inside = map_coordinates(truth, centres.T, order=0, mode="nearest").astype(bool)
    near = [binary_dilation(side.reshape(grid), np.ones((3, 3))) for side in (inside, ~inside)]
    ties = np.random.default_rng(0).uniform(0, 1e-3, len(cells))
    rows = []
    for node in np.flatnonzero(near[0] & near[1]):
        joined = tensors["neighbours"][node]
        joined = joined[joined != node]
        nearest = np.argsort(((cells - cells[node]) ** 2).sum(1) + ties)[1 : len(joined) + 1]
        shares = ((inside[others] == inside[node]).mean() for others in (joined, nearest))
        rows.append((inside[node], *shares))
    return rows


def main(name: str, *folders: str) -> None:
    model = load_model(name)
    print("| Split | Inside: graph, spatial | Outside: the same | Spearman | Worst tenth found |")
    for folder in map(Path, folders):
        rows, cases = [], []
        for example in read_examples([Source()], folder, [1]):
            if example.classes.any():
                result = model.segment(example.scan)
                rows += same_side(result, example.classes)
                cases.append((result.uncertainty, 1 - dice(result.labels > 0, example.classes > 0)))
        table = np.array(rows)
        sides = [100 * table[table[:, 0] == side, 1:].mean(0) for side in (1, 0)]
        doubt, error = np.array(cases).T
        worst, flagged = (
            np.argsort(-error)[: len(error) // 10],
            np.argsort(-doubt)[: len(error) // 5],
        )
        shares = " | ".join(f"{graph:.0f}%, {spatial:.0f}%" for graph, spatial in sides)
        found = f"{np.isin(worst, flagged).sum()} of {len(worst)}"
        print(f"| {folder.name} | {shares} | {spearmanr(doubt, error)[0]:.2f} | {found} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
