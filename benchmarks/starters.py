"""Score the starter models on their test splits.

python benchmarks/starters.py DATA [MODEL...] [--write] [--agreement]

Scores are means over the cases and labels that the truth holds. --write puts them in the cards.
--agreement also gives the Dice between their masks and those of plain float32 PyTorch.
"""

import argparse
from pathlib import Path

import numpy as np

from napari_transgunet import load_model
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.card import Score
from napari_transgunet.models.folder import read_network, write_card
from napari_transgunet.models.loading import model_folder
from napari_transgunet.models.model import Model
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.recipe import Source

POLYPS = {
    "polyp/test-kvasir": "the Kvasir-SEG test split",
    "polyp/test-clinicdb": "the CVC-ClinicDB test split",
    "polyp/external-colondb": "five CVC-ColonDB videos",
}
ORGANS = {
    "abdomen/mr-test": "the CHAOS MRI test split",
    "abdomen/ct-chaos": "one CHAOS CT, liver only",
}
SPLITS = {
    "abdomen": ORGANS,
    "abdomen-atff": ORGANS,
    "polyp": POLYPS,
    "polyp-atff": POLYPS,
    "breast-ultrasound": {
        "breast-ultrasound/test": "the BUSI test split",
        "breast-ultrasound/external-breast": "BrEaST, from other hospitals",
    },
    "skin-lesion": {"skin-lesion/test": "the ISIC 2017 test split"},
}


def score(model: Model, folder: Path, plain: Model | None) -> float:
    ids, rows, normal, strange = [label.id for label in model.card.labels], [], [], []
    agreed = []
    for example in read_examples([Source()], folder, ids):
        result = model.segment(example.scan)
        strange.append(result.is_unfamiliar)
        pairs = [(result.labels == id, example.classes == n) for n, id in enumerate(ids, 1)]
        rows.append([dice(drawn, truth) if truth.any() else np.nan for drawn, truth in pairs])
        normal += [] if example.classes.any() else [not result.labels.any()]
        if plain:
            exact = plain.segment(example.scan).labels
            agreed += [dice(result.labels == id, exact == id) for id in ids]
    scores = np.ma.masked_invalid(rows)
    print(
        f"{model.card.name}, {folder.name}: Dice {scores.mean():.4f} {scores.mean(0).round(3)}, "
        f"IoU {(scores / (2 - scores)).mean():.4f}, missed {(scores == 0).sum()}, normal and empty "
        f"{sum(normal)}/{len(normal)}, called strange {sum(strange)}/{len(strange)}",
        flush=True,
    )
    if counted := [x for x in agreed if x is not None]:
        print(f"  agreement with float32: {np.mean(counted):.4f}, least {min(counted):.3f}")
    return round(float(scores.mean()), 4)


def main(data: Path, names: list[str], write: bool, agreement: bool) -> None:
    for name in names or SPLITS:
        model, method = load_model(name), f"python benchmarks/starters.py DATA {name}"
        plain = None
        if agreement:
            plain = Model(model.card, TorchEngine(read_network(model_folder(name), model.card)))
        scores = tuple(
            Score(data=title, dice=score(model, data / split, plain), method=method)
            for split, title in SPLITS[name].items()
        )
        if write:
            write_card(model_folder(name), model.card.model_copy(update={"scores": scores}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--agreement", action="store_true")
    main(**vars(parser.parse_args()))
