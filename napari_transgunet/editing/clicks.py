"""From a click, a scribble or a box to the region that it adds or removes."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_transgunet.editing.crops import Crop, corners, pieces_at, widened
from napari_transgunet.editing.glimpse import SIDE, Hint, as_input
from napari_transgunet.editing.refining import refine
from napari_transgunet.editing.stack import Change, Stack

_LOOKS = 3
_FIRST_VIEWS = (0.6, 0.1)
"""Of the slice's longer side: where the search for a structure of unknown size begins, and where
it begins again if it flooded the crop, having overlooked a structure too small to see."""
_FLOODED = 0.6
_NEAR = 0.5
"""A piece is meant if a hint comes within this share of its size."""
_SURVEY_SIDE = 384
_INSISTENCE = 1.0
_REMEMBERED = 12


class Clicker:
    """Remembers the hints on each slice, so that later ones refine the same structure."""

    def __init__(self) -> None:
        self._hints: dict[tuple[int, int, int], list[Hint]] = {}

    def respond(self, stack: Stack, number: int, label: int, hint: Hint) -> Change:
        """A hint only adds or only removes, and only in one region around itself."""
        plane, key = stack.labels[number], (stack.axis, number, label)
        piece = _piece_near(stack, number, label, hint)
        # A hint no longer holds once it is undone or painted over, or a new structure is begun.
        earlier = [x for x in self._hints.get(key, []) if len(piece) and _holds(x, plane, label)]
        self._hints[key] = [*earlier, hint][-_REMEMBERED:]
        crop, region = _region(stack, number, label, [*earlier, hint], piece)
        # Other structures give way only where they are pointed at.
        pointed = [] if hint.is_box else np.unique(plane[tuple(_path(hint).T)]).tolist()
        old, new = ([0, *pointed], label) if hint.positive else ([label], 0)
        box = (slice(number, number + 1), *crop.box)
        return stack.change(box, lambda ids: np.copyto(ids, new, where=region & np.isin(ids, old)))


def _holds(hint: Hint, plane: np.ndarray, label: int) -> bool:
    return not hint.is_box and ((plane[tuple(hint.points.T)] == label) == hint.positive).all()


def _region(
    stack: Stack, number: int, label: int, hints: Sequence[Hint], piece: np.ndarray
) -> tuple[Crop, np.ndarray]:
    """The refiner looks again until its crop fits what it has found."""
    hint = hints[-1]
    known = np.concatenate([hint.points, piece])
    is_new = not (len(piece) or hint.is_box)
    if hint.is_box and not hint.positive:
        crop = Crop.around(known, stack)
        return crop, _filled(hint, crop)
    longest = max(stack.labels.shape[1:] * stack.steps[1:])
    for share in _FIRST_VIEWS if is_new and hint.positive else (0,):
        crop = Crop.around(known, stack, share * longest)
        for look in range(1, _LOOKS + 1):
            gain, changed = _look(stack, number, label, hints, crop)
            better = Crop.around(np.concatenate([known, crop.corners(changed)]), stack)
            if look == _LOOKS or hint.is_box or not hint.positive or better.is_like(crop):
                break
            crop = better
        if changed.mean() < _FLOODED or share * longest < 2 * SIDE * stack.steps[1:].min():
            break
    region = (crop.enlarged(gain) > 0) & (crop.enlarged(widened(changed, 1)) > 0.5)
    if hint.is_box:
        return crop, region & _filled(hint, crop)
    region[tuple((_path(hint) - crop.start).T)] = True
    return crop, region


def _look(
    stack: Stack, number: int, label: int, hints: Sequence[Hint], crop: Crop
) -> tuple[np.ndarray, np.ndarray]:
    """How much each pixel of the crop should be as the hint asks, and which are to change."""
    mask, hints = crop.mask(stack, number, label), [crop.hint(hint) for hint in hints]
    logits = refine(as_input(crop.pixels(stack, number), mask, hints))
    hint = hints[-1]
    gain, free = (logits, ~mask) if hint.positive else (-logits, mask)
    if hint.is_box:
        return gain, (gain > 0) & free
    path = tuple(_path(hint).clip(0, SIDE - 1).T)
    seeds = np.zeros_like(mask)
    seeds[path] = True
    gain = gain - min(0, float(np.median(gain[path])) - _INSISTENCE)
    wanted = (gain > 0) & free
    # Slivers along the outline would join the region to distant ones.
    body = cv2.morphologyEx(wanted.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    near = pieces_at(body.view(bool), widened(seeds, 2)) | seeds
    changed = pieces_at(wanted & widened(near, 5), widened(seeds, 2))
    if not hint.positive:  # Crumbs that the removal has cut off go with it.
        rest = mask & ~changed
        solid = cv2.erode(rest.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
        crumbs = pieces_at(rest, widened(changed, 1)) & ~pieces_at(rest, solid)
        if solid.any() or crumbs.sum() < changed.sum():
            return np.where(widened(crumbs, 1), np.abs(gain), gain), changed | crumbs
    return gain, changed


def _piece_near(stack: Stack, number: int, label: int, hint: Hint) -> np.ndarray:
    """The corners of the label's piece that the hint is on or beside; none if it is far."""
    step = max(1, max(stack.labels.shape[1:]) // _SURVEY_SIDE)
    mask = np.ascontiguousarray(stack.labels[number, ::step, ::step] == label)
    if hint.is_box or not mask.any():
        return np.empty((0, 2))
    filled = cv2.findNonZero(mask.view(np.uint8)).reshape(-1, 2)[:, ::-1]
    gaps = np.square((filled * step - hint.points[0]) * stack.steps[1:]).sum(1)
    seed = np.zeros_like(mask)
    seed[tuple(filled[gaps.argmin()])] = True
    found = corners(pieces_at(mask, seed), step).clip(0, np.subtract(stack.labels.shape[1:], 1))
    size = ((found[1] - found[0] + 1) * stack.steps[1:]).max()
    return found if np.sqrt(gaps.min()) <= _NEAR * size else found[:0]


def _path(hint: Hint) -> np.ndarray:
    """Every pixel that the mouse crossed."""
    points = hint.points
    travelled = np.r_[0, np.abs(np.diff(points, axis=0)).max(1, initial=0).cumsum()]
    along = np.r_[travelled, np.arange(travelled[-1])]
    return np.column_stack([np.interp(along, travelled, x) for x in points.T]).round().astype(int)


def _filled(box: Hint, crop: Crop) -> np.ndarray:
    region = np.zeros(crop.sides, bool)
    (top, left), (bottom, right) = box.points - crop.start
    region[top : bottom + 1, left : right + 1] = True
    return region
