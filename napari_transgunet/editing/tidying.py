"""Clean-up of one label, on one slice or, with no `number`, in the whole stack.

What a label gains, it takes from the background alone.
"""

from collections.abc import Callable
from functools import partial

import cc3d
import numpy as np

from napari_transgunet.editing.stack import Change, Stack
from napari_transgunet.measuring.boxes import bounding_box

_SMOOTHING_PIXELS = 1.5


def keep_largest(stack: Stack, label: int, number: int | None = None) -> Change:
    return _redrawn(stack, label, number, lambda region: cc3d.largest_k(region, 1) > 0)


def remove_piece(stack: Stack, index: tuple[int, int, int], alone: bool = False) -> Change:
    """The piece at this slice, row and column, of whichever label; `alone` on that slice only."""
    if not (label := int(stack.labels[index])):
        return stack.unchanged()
    number = index[0] if alone else None
    box = _box(stack, label, number, np.zeros(3, int))

    def redraw(ids: np.ndarray) -> None:
        pieces = cc3d.connected_components(ids == label)
        ids[pieces == pieces[tuple(np.subtract(index, [part.start for part in box]))]] = 0

    return stack.change(box, redraw)


def fill_holes(stack: Stack, label: int, number: int | None = None) -> Change:
    """Those that are closed within their slice, as a vessel's are."""

    def filled(region: np.ndarray) -> np.ndarray:
        gaps = [cc3d.connected_components(~np.pad(plane, 1), connectivity=4) for plane in region]
        return np.stack([plane != plane[0, 0] for plane in gaps])[:, 1:-1, 1:-1]

    return _redrawn(stack, label, number, filled)


def smooth(stack: Stack, label: int, number: int | None = None) -> Change:
    """As far in every direction, so hardly at all across thick slices."""
    spread = _SMOOTHING_PIXELS * stack.steps[1:].min() / stack.steps

    def smoothed(region: np.ndarray) -> np.ndarray:
        from scipy.ndimage import gaussian_filter

        blur = partial(gaussian_filter, output=np.float32, mode="nearest")
        flat = blur(region, spread * (0, 1, 1))
        deep = blur(flat, spread * (1, 0, 0)) > 0.5
        # A slice that was drawn without its neighbours would fade away between them.
        holds = np.pad(region.any((1, 2)), 1, mode="edge")
        is_amid = holds[:-2] & holds[1:-1] & holds[2:]
        return np.where(is_amid[:, None, None], deep, flat > 0.5)

    return _redrawn(stack, label, number, smoothed, np.ceil(2 * spread).astype(int))


def grow(stack: Stack, label: int, distance: float, number: int | None = None) -> Change:
    """By millimetres, or by pixels where the spacing is unknown. A negative distance shrinks, but
    not from the scan's edge, beyond which the structure may go on."""

    def within_reach(region: np.ndarray) -> np.ndarray:
        import SimpleITK as sitk

        if not region.any() or region.all():
            return region
        image = sitk.GetImageFromArray(region.view(np.uint8))
        image.SetSpacing(stack.steps[::-1].tolist())
        squares = sitk.SignedMaurerDistanceMap(image, squaredDistance=True, useImageSpacing=True)
        return region | (sitk.GetArrayViewFromImage(squares) <= distance**2 * 1.0001)

    def moved(region: np.ndarray) -> np.ndarray:
        return within_reach(region) if distance >= 0 else ~within_reach(~region)

    margins = np.ceil(max(distance, 0) / stack.steps).astype(int) + 1
    return _redrawn(stack, label, number, moved, margins)


def _redrawn(
    stack: Stack,
    label: int,
    number: int | None,
    draw: Callable[[np.ndarray], np.ndarray],
    margins: np.ndarray | None = None,
) -> Change:
    def redraw(ids: np.ndarray) -> None:
        if (region := ids == label).any():
            wanted = draw(region)
            ids[region & ~wanted], ids[wanted & (ids == 0)] = 0, label

    box = _box(stack, label, number, np.zeros(3, int) if margins is None else margins)
    return stack.change(box, redraw) if box[0].stop else stack.unchanged()


def _box(stack: Stack, label: int, number: int | None, margins: np.ndarray) -> tuple[slice, ...]:
    planes = stack.labels if number is None else stack.labels[stack.check(number) : number + 1]
    box = [
        slice(max(0, part.start - margin), min(length, part.stop + margin))
        for part, margin, length in zip(
            bounding_box(planes == label), margins.tolist(), planes.shape, strict=True
        )
    ]
    return tuple(box) if number is None else (slice(number, number + 1), *box[1:])
