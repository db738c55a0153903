"""PNG, JPEG and BMP."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import pick_volume
from napari_transgunet.scans.decoding import check_size
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import LABELS_KEY, Label, Mask, labels_from_json, labels_to_json
from napari_transgunet.scans.scan import Scan

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF")
_MOST_LABEL_COLOURS = 32


def read(path: Path, volume: int | None) -> Scan:
    image, turned = open_upright(path)
    pick_volume(path, volume, 1, image.size[::-1])
    notes = ["The picture was turned upright as its EXIF tag asks; so is its mask."] * turned
    if image.mode == "P" and image.getcolors(_MOST_LABEL_COLOURS):
        array = np.array(image)
        notes.append("The picture has few indexed colours, so its values are the indices.")
    else:
        array = pixels_of(image)
    geometry = Geometry.unplaced(array.shape[:2])
    return Scan(array, geometry, files=(path,), notes=tuple(notes), labels=own_labels(image))


def own_labels(image: Image.Image) -> tuple[Label, ...] | None:
    """The labels of a mask that was written here and is still grey."""
    is_own = LABELS_KEY in image.info and image.mode in ("L", "I;16")
    return labels_from_json(image.info[LABELS_KEY]) if is_own else None


def open_upright(path: Path) -> tuple[Image.Image, bool]:
    """The decoded picture, and whether its EXIF orientation turned or mirrored it."""
    try:
        # Given a path, Pillow maps a TIFF into memory and scrambles one that is turned.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            check_size(path, image.size)
            turned = image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image, turned
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise InputError(
            f"{path} claims more than the limit of {limit} megapixels; crop it."
        ) from None


def pixels_of(image: Image.Image) -> np.ndarray:
    """Grey or RGB, with no alpha."""
    if image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode == "P":
        colours = np.array(image.convert("RGB"))
        return colours[..., 0] if (colours == colours[..., :1]).all() else colours
    elif image.mode != "RGB" and len(image.getbands()) > 1:
        image = image.convert("RGB")
    return np.array(image)


def write(mask: Mask, scan: Scan, path: Path) -> None:
    # Grey, because half of all libraries expand an indexed PNG to colours.
    text = PngInfo()
    text.add_itxt(LABELS_KEY, labels_to_json(mask.labels))
    ids = mask.array.reshape(mask.array.shape[-2:])
    Image.fromarray(ids).save(path, "PNG", pnginfo=text, compress_level=3)
