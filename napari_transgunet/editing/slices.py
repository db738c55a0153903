"""Following a structure from drawn slices into the others."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from napari_transgunet.editing.crops import Crop, corners, pieces_at, widened
from napari_transgunet.editing.glimpse import as_input
from napari_transgunet.editing.refining import refine
from napari_transgunet.editing.stack import Change, Stack
from napari_transgunet.errors import InputError

Found = tuple[int, Crop, np.ndarray]
"""A slice, a crop of it, and the structure there at the slice's resolution."""
Progress = Callable[[float], object]

_SURE = 0.8
"""A structure has ended where the refiner's mean belief in what is left falls below this."""
_FADED = 0.25
"""Or, if it stood out clearly where it was drawn, where this share of that contrast is left."""
_SHAPE_WEIGHT = 0.2
_REMNANT = 0.03
"""Of the drawn area."""


def carry(
    stack: Stack,
    number: int,
    label: int,
    stops: Collection[int] = (),
    progress: Progress = lambda done: None,
) -> Change:
    """Follow the label on this slice both ways, until it ends or one of the `stops` is next."""
    if not (stack.labels[stack.check(number)] == label).any():
        raise InputError("This slice holds none of the selected label; draw it here first.")
    found = []
    for ahead in (range(number + 1, len(stack.labels)), range(number - 1, -1, -1)):
        free = ahead[: next((n for n, x in enumerate(ahead) if x in stops), None)]
        for step in _followed(stack, number, label, free):
            found.append(step)
            progress(len(found) / len(stack.labels))
    return _written(stack, label, found)


def fill_between(
    stack: Stack, drawn: Sequence[int], label: int, progress: Progress = lambda done: None
) -> Change:
    """Redraw the label between the `drawn` slices. Where one of them is empty, it ends on the
    way there."""
    holds = {n: bool((stack.labels[stack.check(n)] == label).any()) for n in sorted(set(drawn))}
    gaps = [(a, b) for a, b in pairwise(holds) if b - a > 1 and (holds[a] or holds[b])]
    if not gaps:
        raise InputError("Draw the selected label on two slices with a gap between them first.")
    found: list[Found] = []
    for done, (first, last) in enumerate(gaps):
        if holds[first] and holds[last]:
            steps = _bridged(stack, first, last, label)
        else:
            between = range(first + 1, last)
            start, ahead = (first, between) if holds[first] else (last, between[::-1])
            steps = _followed(stack, start, label, ahead)
        for step in steps:
            found.append(step)
            progress(done / len(gaps))
    return _written(stack, label, found)


def _followed(stack: Stack, number: int, label: int, ahead: range) -> Iterator[Found]:
    """The crop moves with the structure."""
    mask = stack.labels[number] == label
    area, crop = np.count_nonzero(mask), Crop.around(corners(mask), stack)
    step, spread = _contrast(crop.pixels(stack, number), crop.region(mask[crop.box]))
    for following in ahead:
        crop = Crop.around(corners(mask), stack)
        before, pixels = crop.region(mask[crop.box]), crop.pixels(stack, following)
        belief = _step(pixels, before, crop.pixels(stack, number))
        region = crop.enlarged(belief) > 0.5
        if region.sum() <= _REMNANT * area or belief[belief > 0.5].mean() < _SURE:
            return
        if abs(step) > spread and _contrast(pixels, belief > 0.5)[0] / step < _FADED:
            return
        yield following, crop, region
        number, mask = following, np.zeros_like(mask)
        mask[crop.box] = region


def _contrast(pixels: np.ndarray, region: np.ndarray) -> tuple[float, float]:
    """How much brighter the region is than its rim, and how much both vary."""
    grey, rim = np.atleast_3d(pixels).mean(-1), widened(region, 6) & ~region
    if not (region.any() and rim.any()):
        return 0.0, 0.0
    inside, outside = grey[region], grey[rim]
    return float(inside.mean() - outside.mean()), float(inside.std() + outside.std())


def _bridged(stack: Stack, first: int, last: int, label: int) -> Iterator[Found]:
    """Each slice weighs what was carried from either end, the nearer more, and their blended
    shapes, which keep a long way from straying."""
    ends = [corners(stack.labels[n] == label) for n in (first, last)]
    crop = Crop.around(np.concatenate(ends), stack)
    pixels = [crop.pixels(stack, n) for n in range(first, last + 1)]
    masks = [crop.mask(stack, n, label) for n in (first, last)]

    def carried(mask: np.ndarray, planes: list[np.ndarray]) -> list[np.ndarray]:
        beliefs = [mask.astype(np.float32)]
        for before, plane in pairwise(planes[:-1]):
            beliefs.append(_step(plane, beliefs[-1] > 0.5, before))
        return beliefs[1:]

    down, up = carried(masks[0], pixels), carried(masks[1], pixels[::-1])[::-1]
    shapes = [_signed_distance(mask) for mask in masks]
    for place, (from_first, from_last) in enumerate(zip(down, up, strict=True), 1):
        share = place / (last - first)
        seen = (1 - share) * from_first + share * from_last
        shape = _sigmoid(((1 - share) * shapes[0] + share * shapes[1]) / 3)
        yield first + place, crop, crop.enlarged(seen + _SHAPE_WEIGHT * (shape - seen)) > 0.5


def _step(pixels: np.ndarray, mask: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The belief, from 0 to 1, in what goes on from the `mask` on the `reference` slice."""
    if not mask.any():
        return np.zeros(mask.shape, np.float32)
    belief = _sigmoid(refine(as_input(pixels, mask, reference=reference)))
    return belief * widened(pieces_at(belief > 0.5, mask), 4)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    """Written out, since importing SciPy's takes as long as the rest of the dock."""
    return (1 + np.tanh(logits / 2)) / 2


def _signed_distance(mask: np.ndarray) -> np.ndarray:
    inside, outside = (
        cv2.distanceTransform(x.view(np.uint8), cv2.DIST_L2, 3).clip(0, len(mask))
        for x in (mask, ~mask)
    )
    return inside - outside


def _written(stack: Stack, label: int, found: Sequence[Found]) -> Change:
    """What was found replaces the label's pieces that it touches. Other lesions stay."""
    if not found:
        return stack.unchanged()
    numbers = [number for number, *_ in found]
    slices = slice(min(numbers), max(numbers) + 1)

    def redraw(ids: np.ndarray) -> None:
        for number, crop, region in found:
            plane, whole = ids[number - slices.start], np.zeros(ids.shape[1:], bool)
            whole[crop.box] = region
            plane[pieces_at(plane == label, whole)] = 0
            plane[whole] = label

    return stack.change((slices, slice(None), slice(None)), redraw)
