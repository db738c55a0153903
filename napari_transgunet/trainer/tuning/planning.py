"""How a new model should see the data, and how they may be varied, worked out from examples."""

import re
from collections.abc import Sequence
from statistics import mode
from typing import Any, NamedTuple

import cc3d
import numpy as np

from napari_transgunet.measuring.boxes import bounding_box
from napari_transgunet.models.clean_up import CleanUp
from napari_transgunet.models.fit import is_colourful
from napari_transgunet.models.preprocessing import LONGEST_SIDE, PLANES, Preprocessing, Slicer
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.orientation import radiological_view
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.augmentation.settings import Augmentation
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.samples import Sample

_THINNEST = 15
"""In pixels of the frame, what `_thickness` should be if the scan is that sharp."""
_MOST_ENLARGED = 3
_SLICES_LOOKED_AT = 4
_SIDES = re.compile(
    r"left|right|links|rechts|gauche|droit|izquierd|derech|sinist|de[xs]t|\b[lr]t?\b"
)


class _Slice(NamedTuple):
    slicer: Slicer
    number: int
    classes: np.ndarray


def plan_view(examples: Sequence[Example], side: int) -> Preprocessing:
    """Frames of about `side` squared: smaller for small scans, and larger for small structures."""
    colour = any(is_colourful(example.scan) for example in examples)
    settings = Preprocessing(
        plane=_plane(examples), colour=colour, hounsfield_window=_window(examples)
    )
    seen = [x for example in examples for x in _marked_slices(example, settings)]
    is_ct = all(x.slicer.window for x in seen)
    is_plain = all(example.scan.array.dtype == np.uint8 for example in examples)
    settings = _with(
        settings,
        hounsfield_window=settings.hounsfield_window if is_ct else None,
        intensity="range" if is_ct or (is_plain and colour) else "percentiles",
    )
    settings = _with(settings, crop=_crop(seen, settings))
    extents = [x.classes[Slicer(x.slicer.scan, settings).box(x.number)].shape for x in seen]
    steps = np.median([_steps(x.slicer) for x in seen], axis=0)
    extent = np.median(extents, axis=0) * steps[1:] / steps[1:].min()
    usual = min(side / np.sqrt(extent.prod()), _MOST_ENLARGED)
    scale = min(max(usual, min(_THINNEST / _thickness(seen), 1)), LONGEST_SIDE / extent.max())
    size = (np.round(extent * scale / 32).clip(2) * 32).astype(int)
    gap = steps[0] / steps[1:].min() * scale  # between slices, in pixels of the frame
    is_deep = not colour and all(example.scan.is_volume for example in examples) and gap < 6
    return _with(settings, size=size.tolist(), context=is_deep * int(np.clip(2.5 / gap, 1, 4)))


def plan_augmentation(
    samples: Sequence[Sample], labels: Sequence[Label], settings: Preprocessing
) -> Augmentation:
    """Nothing is mirrored along an axis on which a label keeps to one side."""
    named = any(_SIDES.search(re.sub(r"[_-]", " ", x.name.lower())) for x in labels)
    down, across = _sided(samples, len(labels))
    is_free = settings.colour and not (named or down or across)
    return Augmentation(
        mirror=0 if named or across or (len(labels) > 1 and down and settings.colour) else 0.5,
        upright=bool(down or (not settings.colour and settings.plane != "stored")),
        rotation=180 if is_free else 15,
        zoom=0.25 if settings.plane == "stored" else 0.12,
        shift=0.07,
        warp=0.02,
        exposure=0.15 if settings.hounsfield_window else 0.35,
        tint=0.2 * settings.colour,
        degrade=0.15,
    )


def plan_clean_up(
    examples: Sequence[Example], labels: Sequence[Label], augmentation: Augmentation
) -> CleanUp:
    """A label keeps one piece only if it is one piece in each of several whole volumes."""
    single = []
    for position, label in enumerate(labels):
        whole = [x for x in examples if x.scan.is_volume and x.known[:, position].all()]
        if len(whole) >= 4 and all(_is_one_piece(x.classes == position + 1) for x in whole):
            single.append(label.id)
    is_cheap = augmentation.mirror and not any(x.scan.is_volume for x in examples)
    return CleanUp(flips=("horizontal",) if is_cheap else (), single_piece=tuple(single))


def _with(settings: Preprocessing, **changes: Any) -> Preprocessing:
    return Preprocessing.model_validate(dict(settings) | changes)


def _plane(examples: Sequence[Example]) -> Any:
    """That in which slices were accepted one by one; else the sharpest; else the one in which the
    structures lie flattest."""
    views = [radiological_view(example.scan.geometry) for example in examples]
    if any(len(view.letters) != 3 for view in views):
        return "stored"
    choices = []
    for example, view in zip(examples, views, strict=True):
        steps = np.take(example.scan.geometry.proportions, view.axes)
        extents = steps * [x.stop - x.start for x in bounding_box(view.apply(example.marked()))]
        if (example.known != example.known[0]).any():
            choices.append(view.axes.index(example.axis))
        elif steps.max() > 1.3 * steps.min():
            choices.append(int(steps.argmax()))
        else:
            choices.append(int((extents * (0.9, 1, 1)).argmin()))
    return PLANES[mode(choices)]


def _window(examples: Sequence[Example]) -> tuple[float, float] | None:
    """The structures' values with room around them, for use if they are Hounsfield units."""
    if any(example.scan.is_rgb for example in examples):
        return None
    values = np.concatenate([x.scan.array[x.marked()][::7] for x in examples]).astype(float)
    if not (values := values[np.isfinite(values)]).size:
        return None
    low, high = np.percentile(values, [0.5, 99.5])
    room = max(80, 0.25 * (high - low))
    return round(low - room), round(high + room)


def _marked_slices(example: Example, settings: Preprocessing) -> list[_Slice]:
    slicer = Slicer(example.scan, settings)
    numbers = np.flatnonzero(slicer.stack(example.marked()).any((1, 2)))
    spread = numbers[np.linspace(0, len(numbers), _SLICES_LOOKED_AT + 2)[1:-1].astype(int)]
    return [_Slice(slicer, n, slicer.stack(example.classes)[n]) for n in np.unique(spread).tolist()]


def _crop(seen: Sequence[_Slice], settings: Preprocessing) -> str:
    """Only one that gains much, and leaves every structure whole."""
    kind = "picture" if settings.plane == "stored" else "body"
    cropping, shares = _with(settings, crop=kind), []
    for slicer, number, classes in seen:
        kept = classes[Slicer(slicer.scan, cropping).box(number)]
        if np.count_nonzero(kept) < np.count_nonzero(classes):
            return "none"
        shares.append(kept.size / classes.size)
    return kind if np.median(shares) < 0.7 else "none"


def _steps(slicer: Slicer) -> np.ndarray:
    steps = np.take(slicer.scan.geometry.proportions, slicer.view.axes)
    return steps if len(steps) == 3 else np.r_[np.inf, steps]


def _thickness(seen: Sequence[_Slice]) -> float:
    """In pixels, the thinnest label's usual area over half its outline: a strip's width, or a
    disc's radius."""
    widths: dict[int, list[float]] = {}
    for *_, classes in seen:
        for number in set(np.unique(classes).tolist()) - {0, IGNORED}:
            region = np.pad(classes == number, 1)
            outline = sum(np.count_nonzero(np.diff(region, axis=axis)) for axis in (0, 1))
            widths.setdefault(number, []).append(2 * region.sum() / (outline * np.pi / 4))
    return float(min(np.median(found) for found in widths.values()))


def _sided(samples: Sequence[Sample], labels: int) -> np.ndarray:
    """For rows and for columns: whether a label keeps to one side of the frame or of another."""
    marked = [sample for sample in samples if sample.is_marked]
    marked = marked[:: max(1, len(marked) // 100)]
    places = np.full((len(marked), labels + 1, 2), np.nan)
    for row, sample in zip(places, marked, strict=True):
        row[0] = 0.5
        for number in set(np.unique(sample.classes).tolist()) - {0, IGNORED}:
            row[number] = (
                np.argwhere(sample.classes == number).mean(0) + 0.5
            ) / sample.classes.shape
    sided = np.zeros(2, bool)
    for first in range(labels + 1):
        gaps = places[:, first + 1 :] - places[:, first, None]
        votes = np.maximum((gaps > 0.06).sum(0), (gaps < -0.06).sum(0))
        sided |= ((votes > 0) & (votes >= 0.85 * np.isfinite(gaps).sum(0))).any(0)
    return sided


def _is_one_piece(region: np.ndarray) -> bool:
    if not region.any():
        return False
    sizes = np.bincount(cc3d.connected_components(region[bounding_box(region)]).ravel())[1:]
    return bool(sizes.max() > 0.99 * sizes.sum())
