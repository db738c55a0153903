"""Label ids from greys and colours, which compression or smoothing may have blurred."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.labels import WHITES, Label, Mask, hex_colour, ids_in
from napari_transgunet.scans.segments import whole_ids

_NOISE = 48
"""Colours nearer than this in every channel are one colour in a blurred picture."""
_MOST_EXACT_COLOURS = 64
_SNAPPED = ("The mask's edges are blurred, so each pixel went to the nearest label.",)
_NO_BLACK = ("No pixel of the mask is black, so none is background; make the background black.",)


def mask_from_values(path: Path, values: np.ndarray) -> Mask:
    """Values are ids, except that white on black is id 1."""
    ids = whole_ids(path, values)
    if (white := int(ids.max())) in WHITES and len(ids_in(ids)) == 1:
        return replace(Mask.of((ids > 0).view(np.uint8)), white_ids=(white,))
    return Mask.of(ids)


def mask_from_greys(path: Path, greys: np.ndarray, is_lossy: bool) -> Mask:
    if not (is_lossy or _is_smoothed(greys)):
        return mask_from_values(path, greys)
    pixels = greys[..., None]
    levels = _main_colours(pixels) if is_lossy else np.array([[0], [255]])
    if greys.max() > levels.max() + _NOISE:
        levels = np.vstack([levels, [255]])  # Thin white lines have no flat part.
    snapped = levels[:, 0].astype(np.uint8)[_nearest(path, pixels, levels)]
    return replace(mask_from_values(path, snapped), notes=_SNAPPED)


def mask_from_colours(path: Path, pixels: np.ndarray, is_lossy: bool) -> Mask:
    """Black is the background. Every other colour has an id of its own, whatever is beside it."""
    red, green, blue = (pixels[..., channel].astype(np.int32) for channel in range(3))
    if max(np.abs(red - green).max(), np.abs(green - blue).max()) <= _NOISE * is_lossy:
        mask = mask_from_greys(path, pixels[..., 1], is_lossy)
        as_colour = (_id_of(np.full(3, 255)),) if mask.white_ids else ()
        return replace(mask, white_ids=mask.white_ids + as_colour)
    if pixels.max() > 255:
        pixels, red, green, blue = pixels >> 8, red >> 8, green >> 8, blue >> 8
    packed = red << 16 | green << 8 | blue
    codes = np.array([0, *ids_in(packed)])
    is_blurred = is_lossy or len(codes) > _MOST_EXACT_COLOURS
    if is_blurred:
        colours = _main_colours(pixels)
        numbers = _nearest(path, pixels, colours)
    else:
        colours = codes[:, None] >> (16, 8, 0) & 255
        numbers = np.searchsorted(codes, packed)
    ids = [0]
    for colour in colours[1:]:
        ids.append(next(id for id in range(_id_of(colour), 256) if id not in ids))
    labels = [
        Label(id, hex_colour(colour), hex_colour(colour))
        for id, colour in zip(ids[1:], colours[1:], strict=True)
    ]
    mask = Mask.of(np.array(ids, np.uint8)[numbers], labels)
    return replace(mask, notes=_SNAPPED * is_blurred + _NO_BLACK * bool(numbers.all()))


def _id_of(colour: np.ndarray) -> int:
    """1 to 7 for red, green, yellow, blue, magenta, cyan and white; others by a 5 x 5 x 5 cube."""
    if np.isin(colour, (0, 255)).all():
        return int((colour > 0) @ (1, 2, 4))
    return 8 + int(np.rint(colour / 64) @ (1, 5, 25))


def _is_smoothed(greys: np.ndarray) -> bool:
    """Whether it is white on black with soft edges or noise, rather than many ids."""
    if greys.dtype != np.uint8 or greys.max() < 255 - _NOISE:
        return False
    if sum(id > 127 for id in ids_in(greys)) < 3:
        return False
    between = (greys > _NOISE) & (greys < 255 - _NOISE)
    in_patches = between[1:, 1:] & (greys[1:, 1:] == greys[:-1, 1:])
    in_patches &= (greys[1:, 1:] == greys[1:, :-1]) & (greys[1:, 1:] == greys[:-1, :-1])
    return bool(in_patches.sum() <= 0.25 * between.sum())


def _main_colours(pixels: np.ndarray) -> np.ndarray:
    """(colours, channels): black, then those that fill an area, the commonest first."""
    from scipy.ndimage import maximum_filter, minimum_filter

    spread = maximum_filter(pixels, (5, 5, 1)) - minimum_filter(pixels, (5, 5, 1))
    flat = pixels[spread.max(axis=-1) <= _NOISE // 3].astype(np.int16)
    colours = [np.zeros(pixels.shape[-1], int)]
    while len(flat := flat[np.abs(flat - colours[-1]).max(axis=1) > _NOISE]) >= 4:
        cells = (flat // 16) @ 16 ** np.arange(flat.shape[1])
        colour = np.median(flat[cells == np.bincount(cells).argmax()], axis=0).astype(int)
        colours.append(np.select([colour < 16, colour >= 240], [0, 255], colour))
    return np.array(colours)


def _nearest(path: Path, pixels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    numbers = np.zeros(pixels.shape[:-1], np.uint8)
    least = np.full(numbers.shape, np.inf, np.float32)
    for number, colour in enumerate(colours.astype(np.float32)):
        distance = np.square(pixels - colour).mean(axis=-1)
        numbers[distance < least] = number
        np.minimum(least, distance, out=least)
    is_lost = len(colours) == 1 and least.max() > _NOISE**2
    if is_lost or (least > (_NOISE / 3) ** 2).mean() > 0.25:
        raise InputError(
            f"{path} has no clear areas of one colour, so it is not a mask; save the mask as a "
            "PNG of label ids."
        )
    return numbers
