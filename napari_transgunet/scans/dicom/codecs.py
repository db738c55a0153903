"""A pydicom plugin for what Pillow decodes only in part: lossless and 12-bit JPEG, JPEG 2000."""

from functools import cache

import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

_JPEG = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_SYNTAXES = (*_JPEG, *uid.JPEG2000TransferSyntaxes)


@cache
def decoder_for(syntax: uid.UID) -> Decoder | None:
    """None for a compression that nothing here decodes. pydicom's own stay as they are."""
    if syntax in _SYNTAXES:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
        return decoder
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        return None
    return decoder if decoder.is_available else None


def is_available(syntax: uid.UID) -> bool:
    """pydicom asks this of a plugin's module."""
    return syntax in _SYNTAXES


def decode_frame(data: bytes, runner: DecodeRunner) -> bytes:
    import imagecodecs

    if b"\xff\xd9" not in data[-16:]:
        raise ValueError("The frame has no end marker.")  # The codec would make up the rest.
    if runner.transfer_syntax not in _JPEG:
        pixels = imagecodecs.jpeg2k_decode(data)
    elif runner.samples_per_pixel == 1:
        pixels = imagecodecs.jpeg8_decode(data)
    else:
        # The samples as they are stored; pydicom converts them as the header says.
        pixels = imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB")
    if pixels.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("The frame's size is not the header's.")
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    pixels = pixels.astype(runner.pixel_dtype)
    unused = np.uint8(runner.bits_allocated - runner.bits_stored)
    return (pixels << unused >> unused).astype(runner.pixel_dtype).tobytes()
