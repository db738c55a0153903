"""Files as other programs and people save them."""

import os
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from napari_transgunet import InputError, read_scan
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.truth import read_label_names
from napari_transgunet.scans.writing import write_mask
from tests import tiny
from tests.scans.builders import counting, nifti

MASK = tiny.disc(0)[1]


@pytest.mark.parametrize("shape", [(6, 5, 3), (2, 6, 5, 3), (2, 6, 5, 4)])
def test_colour_nifti_from_itk(tmp_path, shape):
    pixels = counting(shape, np.uint8)
    sitk.WriteImage(sitk.GetImageFromArray(pixels, isVector=True), tmp_path / "a.nii.gz")
    scan = read_scan(tmp_path / "a.nii.gz")
    assert scan.is_rgb
    assert np.array_equal(scan.array, pixels[..., :3])


@pytest.mark.parametrize("ids", [MASK, np.stack([MASK] * 5)])
def test_a_tiff_of_truth_values_is_not_inverted(tmp_path, ids):
    tifffile.imwrite(tmp_path / "a.tif", ids > 0)
    assert np.array_equal(read_mask(tmp_path / "a.tif").array, ids)
    assert np.array_equal(read_scan(tmp_path / "a.tif").array, ids * 255)


def test_a_colour_mask_of_16_bits(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", MASK[..., None] * np.uint16([0, 65535, 0]))
    assert np.array_equal(read_mask(tmp_path / "a.tif").array, MASK * 2)


def test_tiff_is_refused_for_a_stack_of_one_column(tmp_path):
    scan = read_scan(nifti(tmp_path / "a.nii", MASK[..., None]))
    with pytest.raises(InputError, match="as nifti"):
        write_mask(Mask.of(scan.array), scan, tmp_path / "a.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_a_latin_1_name_does_not_end_the_process(tmp_path):
    folder = tmp_path / os.fsdecode(b"M\xfcller")
    sitk.WriteImage(sitk.GetImageFromArray(MASK), tmp_path / "a.mha")
    folder.mkdir()
    with pytest.raises(InputError, match="old encoding"):
        read_scan((tmp_path / "a.mha").rename(folder / "a.mha"))
    scan = read_scan(nifti(folder / "a.nii", MASK))
    with pytest.raises(InputError, match="old encoding"):
        write_mask(Mask.of(MASK), scan, folder / "a.seg.nrrd")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ['{"1": "Läsion"}', '{"Läsion": 1}', '{"255": "Läsion"}'])
def test_label_names(tmp_path, text, encoding):
    (tmp_path / "labels.json").write_text(text, encoding)
    assert read_label_names(tmp_path) == {1: "Läsion"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1": "liver", "1": "spleen"}', "'1' twice"),
        ('{"liver": 1, "spleen": 1}', "both liver and spleen"),
        ('{\n"1": "liver",\n}', "at line [23]"),
    ],
)
def test_unclear_label_names_are_refused(tmp_path, text, message):
    (tmp_path / "labels.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_label_names(tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_palette_and_alpha_say_what_is_background(tmp_path, suffix):
    white_first = Image.fromarray(1 - MASK).convert("P")
    white_first.putpalette([255, 255, 255, 0, 0, 0])
    see_through = Image.fromarray(np.dstack([np.full_like(MASK, 255)] * 3 + [MASK * 255]))
    for image in (white_first, see_through):
        image.save(tmp_path / f"a{suffix}")
        assert np.array_equal(read_mask(tmp_path / f"a{suffix}").array, MASK)
