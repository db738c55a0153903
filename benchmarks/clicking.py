"""Clicks beside SAM 2.1 tiny, and the slice tools.

python benchmarks/clicking.py DATA [--images N] [--no-sam]

The simulated user clicks the centre of the largest error. SAM needs the `benchmark` extra.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np

from napari_transgunet import ClickEditor, load_model
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from napari_transgunet.trainer.examples import read_examples
from napari_transgunet.trainer.recipe import Source

FROM_A_MODEL = {
    "polyp/test-kvasir": "polyp",
    "breast-ultrasound/test": "breast-ultrasound",
    "skin-lesion/test": "skin-lesion",
}
FROM_NOTHING = ("covid-ct/test", "hippocampus/test")
SAM = "facebook/sam2.1-hiera-tiny"

Click = Callable[[tuple[int, int], bool], np.ndarray]
Tool = Callable[[Scan, np.ndarray], Click]
"""Given a picture and its first mask, it gets ready for clicks."""


def ours(scan: Scan, mask: np.ndarray) -> Click:
    editor = ClickEditor(scan, mask)

    def click(index: tuple[int, int], positive: bool) -> np.ndarray:
        editor.click(index, positive=positive)
        return editor.labels > 0

    return click


def sam() -> Tool:
    """In bfloat16. Each click also gets the last mask's logits, and the first the best of three."""
    import torch
    from transformers import Sam2Model

    model = Sam2Model.from_pretrained(SAM, dtype=torch.bfloat16).eval()

    @torch.no_grad()
    def ready(scan: Scan, _mask: np.ndarray) -> Click:
        pixels, shape = np.atleast_3d(scan.array).astype(np.float32), scan.geometry.shape
        low, high = (0, 255) if scan.array.dtype == np.uint8 else (pixels.min(), pixels.max())
        pixels = np.atleast_3d(cv2.resize((pixels - low) / (high - low), (1024, 1024)))
        pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        image = model.get_image_embeddings(torch.tensor(pixels).permute(2, 0, 1)[None].bfloat16())
        points, signs, last = [], [], None

        @torch.no_grad()
        def click(index: tuple[int, int], positive: bool) -> np.ndarray:
            nonlocal last
            points.append((((np.array(index) + 0.5) / shape)[::-1] * 1024 - 0.5).tolist())
            signs.append(int(positive))
            answer = model(
                image_embeddings=image,
                input_points=torch.tensor([[points]]),
                input_labels=torch.tensor([[signs]]),
                input_masks=last,
                multimask_output=last is None,
            )
            last = answer.pred_masks[:, 0, answer.iou_scores[0, 0].argmax()][:, None]
            return cv2.resize(last[0, 0].float().numpy(), shape[::-1]) > 0

        return click

    return ready


def worst_error(mask: np.ndarray, truth: np.ndarray) -> tuple[tuple[int, int], bool]:
    """The innermost pixel of the largest piece that is missing or spare, and which it is."""
    pieces = []
    for positive, wrong in ((True, truth & ~mask), (False, mask & ~truth)):
        count, numbers, stats, _ = cv2.connectedComponentsWithStats(wrong.astype(np.uint8))
        if count > 1:
            largest = stats[1:, 4].argmax() + 1
            pieces.append((stats[largest, 4], positive, numbers == largest))
    _, positive, piece = max(pieces, key=lambda found: found[0])
    depth = cv2.distanceTransform(np.pad(piece, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return divmod(int(depth.argmax()), mask.shape[1]), positive


def pictures(folder: Path, count: int) -> Iterator[tuple[Scan, np.ndarray]]:
    """Evenly through the folder. Of a volume, each label in turn on its largest slice."""
    marked = [x for x in read_examples([Source()], folder, (1, 2)) if x.classes.any()]
    for turn, place in enumerate(np.linspace(0, len(marked) - 1, count).astype(int)):
        scan, classes = marked[place].scan, marked[place].classes
        if scan.is_volume:
            truth = classes == 1 + turn % 2
            number = truth.sum((1, 2)).argmax()
            yield Scan(scan.array[number], Geometry.unplaced(truth.shape[1:])), truth[number]
        else:
            yield scan, classes > 0


def session(
    tool: Tool, scan: Scan, mask: np.ndarray, truth: np.ndarray, most: int, goal: float
) -> tuple[float, list[float], float]:
    """The wait before the first click and each click's time, in ms, and the last Dice."""
    start, times = time.perf_counter(), []
    click = tool(scan, mask)
    wait = 1000 * (time.perf_counter() - start)
    while len(times) < most and dice(mask, truth) < goal:
        hint = worst_error(mask, truth)
        start = time.perf_counter()
        mask = click(*hint)
        times.append(1000 * (time.perf_counter() - start))
    return wait, times, dice(mask, truth)


def every_fourth_slice(folder: Path) -> None:
    scores: dict[int, list[float]] = {id: [] for id in range(1, 5)}
    for example in read_examples([Source()], folder, list(scores)):
        drawn = range(0, len(example.classes), 4)
        labels = np.zeros_like(example.classes)
        labels[drawn] = example.classes[drawn]
        editor = ClickEditor(example.scan, labels)
        for id, own in scores.items():
            editor.fill_between(id, drawn)
            if (labels[drawn[-1]] == id).any():
                editor.carry(drawn[-1], id, stops=[drawn[-1] - 1])
            own.append(dice(editor.labels == id, example.classes == id))
    print("Every fourth slice drawn:", *(f"{100 * fmean(own):.1f}" for own in scores.values()))


def main(data: Path, images: int, no_sam: bool) -> None:
    tools = {"ours": ours} | ({} if no_sam else {"SAM": sam()})
    print("| Data | Tool | Mean clicks | Dice | Wait, ms | Click, ms |")
    for split in (*FROM_A_MODEL, *FROM_NOTHING):
        cases = list(pictures(data / split, images))
        model = load_model(FROM_A_MODEL[split]) if split in FROM_A_MODEL else None
        for name, tool in tools.items():
            runs = []
            for scan, truth in cases:
                mask = model.segment(scan).labels > 0 if model and tool is ours else truth & False
                runs.append(session(tool, scan, mask, truth, *((10, 0.9) if model else (5, 1))))
            waits, times, scores = zip(*runs, strict=True)
            clicks, each = fmean(map(len, times)), median(x for own in times for x in own)
            row = f"{clicks:.2f} | {100 * fmean(scores):.1f} | {median(waits):.0f} | {each:.0f}"
            print(f"| {split} | {name} | {row} |", flush=True)
    every_fourth_slice(data / "abdomen/mr-test")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=25)
    parser.add_argument("--no-sam", action="store_true")
    main(**vars(parser.parse_args()))
