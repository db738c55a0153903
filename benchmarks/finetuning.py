"""Fine-tuning through the command that users run, with its default settings.

python benchmarks/finetuning.py DATA OUT [CASE...]

The case `loop` simulates reviewing a new task, and draws OUT/loop.png.
"""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from timing import TRANSGUNET, watched

from napari_transgunet import load_model, read_scan
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.finding import scan_name
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.recipe import Source

ROUNDS, EACH_ROUND, ROUND_MINUTES = 3, 5, 0.5


def subset(source: Path, target: Path, numbers: Sequence[int]) -> Path:
    for kind in ("images", "masks"):
        (target / kind).mkdir(parents=True)
        for path in np.take(sorted((source / kind).iterdir()), numbers):
            shutil.copy(path, target / kind)
    return target


def finetune(data: Path, out: Path, *options: object) -> str:
    """What it took, and the verdict."""
    seconds, peak = watched(TRANSGUNET, "finetune", data, "--out", out, *options)
    card = read_card(out)
    took = f"{seconds:.0f} s, {peak:.1f} GB"
    return f"{took}, {card.training.steps} steps, {card.lineage.verdict}"


def score(name: str | Path, folder: Path) -> str:
    """Mean Dice over the cases and labels that the truth holds."""
    model = load_model(name)
    ids, scores = [label.id for label in model.card.labels], []
    for example in read_examples([Source()], folder, ids):
        labels = model.segment(example.scan).labels
        pairs = ((labels == id, example.classes == n) for n, id in enumerate(ids, 1))
        scores += [dice(drawn, truth) for drawn, truth in pairs if truth.any()]
    return f"{100 * fmean(scores):.1f}"


def new_task(source: Path, out: Path, numbers: range, *options: object, step: int = 1) -> str:
    data = subset(source / "train", out / "data", numbers)
    for path in sorted((data / "masks").iterdir()) if step > 1 else ():
        accepted = list(range(0, len(read_scan(path).array), step))
        sidecar = path.with_name(f"{scan_name(path)}.json")
        sidecar.write_text(json.dumps({"1": accepted, "2": accepted}))
    took = finetune(data, out / "model", *options)
    return f"{score(out / 'model', source / 'test')}; {took}"


def another_hospital(source: Path, out: Path) -> str:
    chosen, name = range(0, 120, 6), "breast-ultrasound"
    data = subset(source / "external-breast", out / "data", chosen)
    rest = subset(
        source / "external-breast", out / "rest", [n for n in range(124) if n not in chosen]
    )
    took = finetune(data, out / "model", "--model", name)
    changes = (f"{score(name, x)} to {score(out / 'model', x)}" for x in (rest, source / "test"))
    return f"{', '.join(changes)}; {took}"


def wrong_masks(source: Path, out: Path) -> str:
    subset(source / "val", out / "data/val", range(0, 60, 10))
    data = subset(source / "train", out / "data/train", range(0, 400, 20))
    for path in (data / "masks").iterdir():
        mask = np.asarray(Image.open(path))
        Image.fromarray(np.roll(mask, mask.shape[1] // 8, 1)).save(path)
    return finetune(data.parent, out / "model", "--model", "breast-ultrasound")


def loop(source: Path, out: Path) -> str:
    """The simulated user corrects each mask to the truth, and takes every new version."""
    count, needed, model = (ROUNDS + 1) * EACH_ROUND, [], None
    data = subset(source / "train", out / "data", range(count))
    with Project(out / "project", create=True) as project:
        cases = project.add(data / "images")
        for case, path in zip(cases, sorted((data / "masks").iterdir()), strict=True):
            work = project.open(case.id)
            if model:
                work.take(model.segment(work.scan))
            truth = read_mask(path, work.scan).array
            needed.append(100 * (work.mask != truth).sum() / np.count_nonzero(truth))
            work.edit(truth)
            work.accept()
            if len(needed) % EACH_ROUND == 0 and len(needed) < count:
                project.flush()
                folder = versions.folder_of(project, versions.next_number(project))
                print(finetune(project.folder, folder, "--minutes", ROUND_MINUTES))
                if read_card(folder).lineage.verdict != "not better":
                    versions.use(project, str(folder), read_card(folder))
                    model = load_model(folder)
    means = np.reshape(needed, (-1, EACH_ROUND)).mean(1)
    figure = Figure((6, 2.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.bar(range(1, count + 1), needed, color="#56b4e9", label="each case")
    edges = np.arange(ROUNDS + 2) * EACH_ROUND + 0.5
    axes.stairs(means, edges, baseline=None, color="#d55e00", label="mean between fine-tunings")
    axes.set(
        xlabel="Case", ylabel="Voxels to correct, % of structure", xticks=range(5, count + 1, 5)
    )
    axes.legend(frameon=False)
    figure.savefig(out.parent / "loop.png")
    return ", ".join(f"{mean:.0f}%" for mean in means)


def main(data: Path, out: Path, chosen: Sequence[str]) -> None:
    covid, brain, breast = (data / x for x in ("covid-ct", "hippocampus", "breast-ultrasound"))
    cases = {
        "covid-10": lambda to: new_task(covid, to, range(10)),
        "covid-50": lambda to: new_task(covid, to, range(50), "--minutes", 5),
        "hippocampus": lambda to: new_task(brain, to, range(5)),
        "every-fourth": lambda to: new_task(brain, to, range(5), step=4),
        "another-hospital": lambda to: another_hospital(breast, to),
        "wrong-masks": lambda to: wrong_masks(breast, to),
        "loop": lambda to: loop(brain, to),
    }
    for name in chosen or cases:
        print(f"{name}: {cases[name](out / name)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
