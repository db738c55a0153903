"""Label ids from a mask that was saved as a picture."""

from pathlib import Path

import numpy as np
from PIL import Image

from napari_transgunet.errors import InputError
from napari_transgunet.scans.formats.picture import open_upright, own_labels, pixels_of
from napari_transgunet.scans.labels import Label, Mask, hex_colour, ids_in
from napari_transgunet.scans.masks.colours import mask_from_colours, mask_from_greys


def read_picture_mask(path: Path) -> Mask:
    image, _ = open_upright(path)
    if (labels := own_labels(image)) is not None:
        return Mask.of(np.array(image), labels)
    if image.mode == "P" and (mask := _indexed(image)):
        return mask
    is_lossy = image.format in ("JPEG", "MPO")
    pixels = _visible(image)
    if is_lossy and 0 < pixels.max() < 32:
        raise InputError(f"{path} holds label ids as JPEG, which alters them; save it as PNG.")
    if pixels.ndim == 3:
        return mask_from_colours(path, pixels, is_lossy)
    return mask_from_greys(path, pixels, is_lossy)


def _indexed(image: Image.Image) -> Mask | None:
    """None where the palette is only a way to store greys, or to make the file smaller."""
    indices = np.array(image)
    palette = np.reshape([*(image.getpalette() or ()), *[0] * 768][:768], (256, 3))
    ids = ids_in(indices)
    is_grey_ramp = (palette[ids] == np.array(ids)[:, None]).all()
    is_black_elsewhere = palette[0].any() and not palette[ids].any(axis=1).all()
    if is_grey_ramp or is_black_elsewhere:
        return None
    return Mask.of(indices, [Label.numbered(id, None, hex_colour(palette[id])) for id in ids])


def _visible(image: Image.Image) -> np.ndarray:
    """What is transparent is background. Black on transparent is drawn by its alpha alone."""
    pixels = pixels_of(image)
    if "A" not in image.getbands():
        return pixels
    alpha = np.array(image.getchannel("A"))
    if alpha.all() or not alpha.any():
        return pixels
    pixels[alpha == 0] = 0
    return pixels if pixels.any() else np.where(alpha > alpha.max() // 2, 255, 0).astype(np.uint8)
