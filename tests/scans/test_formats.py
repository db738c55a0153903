import subprocess
import sys

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.windows import OWN, windows_for
from tests.scans import builders as build

VOXELS = build.counting()
NOISE = np.random.default_rng(0).integers(0, 255, (6, 32, 32), dtype=np.uint8)
VOLUMES = ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"]


def with_itk(path, array=VOXELS, compressed=False):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing([0.5, 0.75, 2])
    image.SetOrigin([-20, 30, 100])
    sitk.WriteImage(image, path, useCompression=compressed)
    return path


@pytest.mark.parametrize("name", VOLUMES)
def test_volumes_open_in_any_letter_case_and_script(name, tmp_path):
    scan = read_scan(with_itk(tmp_path / name).rename(tmp_path / f"간 é.{name.upper()}"))
    assert np.array_equal(scan.array, VOXELS)
    assert np.allclose(scan.geometry.affine, build.AXIAL)
    assert (scan.name, scan.array.dtype) == ("간 é.A", np.int16)


@pytest.mark.parametrize(
    ("name", "data"), [("a.hdr", "a.img"), ("a.nhdr", "a.raw"), ("a.mhd", "a.raw")]
)
def test_a_detached_header_needs_its_data(name, data, tmp_path, capfd):
    path = with_itk(tmp_path / name)
    assert np.array_equal(read_scan(path).array, VOXELS)
    (tmp_path / data).unlink()
    with pytest.raises(InputError, match=name):
        read_scan(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", [*VOLUMES, "a.tif", "a.png", "a.jpg", "a.bmp"])
def test_a_file_cut_short_is_refused_quietly(name, compressed, tmp_path, capfd):
    path = tmp_path / name
    if name in (*VOLUMES, "a.tif"):
        with_itk(path, NOISE, compressed)
    else:
        Image.fromarray(NOISE[0]).save(path)
    whole = path.read_bytes()
    for share in (0, 0.03, 0.5, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=name):
            read_scan(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_a_changed_byte_in_compressed_data_is_noticed(name, tmp_path):
    path = with_itk(tmp_path / name, NOISE, compressed=True)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd"])
def test_compressed_data_must_fill_the_size_that_is_claimed(name, tmp_path):
    path = with_itk(tmp_path / name, compressed=True)
    assert np.array_equal(read_scan(path).array, VOXELS)
    path.write_bytes(path.read_bytes().replace(b"5 6 4", b"5 6 9"))
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


def test_huge_claims_are_refused_before_reading(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(100))
    for name in ("a.nrrd", "a.mha"):
        path = with_itk(tmp_path / name)
        path.write_bytes(path.read_bytes().replace(b"5 6 4", b"30000 30000 30000"))
    build.save(tmp_path / "a.dcm", build.image(VOXELS, Rows=4096, Columns=4096, NumberOfFrames=999))
    tifffile.imwrite(tmp_path / "a.tif", NOISE[0])
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages.first.tags[tag].overwrite(60000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="above the limit"):
            read_scan(path)


@pytest.mark.parametrize(
    ("name", "cause"), [("none.nii", "does not exist"), ("a.txt", "not a kind"), ("", "no DICOM")]
)
def test_what_is_no_scan_is_named(name, cause, tmp_path):
    (tmp_path / "a.txt").write_text("Notes")
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("name", VOLUMES[1:])
def test_time_points_are_chosen(name, tmp_path):
    path = tmp_path / name
    sitk.WriteImage(sitk.GetImageFromArray(np.stack([VOXELS, -VOXELS]), isVector=False), path)
    with pytest.raises(ChoiceNeeded, match="volume 1: 2 of 2, 5 x 6 x 4"):
        read_scan(path)
    assert np.array_equal(read_scan(path, volume=1).array, -VOXELS)


@pytest.mark.parametrize("name", VOLUMES[1:])
def test_colour_volumes_are_colour(name, tmp_path):
    colours = build.counting((2, 4, 5, 3), np.uint8)
    if name.endswith(".gz"):
        build.nifti(tmp_path / name, colours.view([(c, "u1") for c in "RGB"])[..., 0])
    else:
        with_itk(tmp_path / name, colours)
    assert np.array_equal(read_scan(tmp_path / name).array, colours)


def test_big_endian_scaled_nifti_2_in_metres(tmp_path):
    header = nib.Nifti2Header(endianness=">")
    header.set_data_dtype(np.int16)
    header.set_xyzt_units("meter")
    form = np.diag([1e-3, 1e-3, 1e-3, 1]) @ build.nifti_image(VOXELS).affine
    image = nib.Nifti2Image(VOXELS.T, form, header)
    image.header.set_slope_inter(2, -1000)
    nib.save(image, tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    assert scan.array.dtype == np.int16
    assert np.array_equal(scan.array, VOXELS * 2 - 1000)
    assert np.allclose(scan.geometry.affine, build.AXIAL)
    assert set(windows_for(scan)) == {"soft tissue", "lung", "bone", "brain"}


def test_analyze_has_a_spacing_and_no_orientation(tmp_path):
    nib.save(nib.AnalyzeImage(VOXELS.T, np.diag([0.5, 0.75, 2, 1])), tmp_path / "a.img")
    scan = read_scan(tmp_path / "a.img")
    assert np.array_equal(scan.array, VOXELS)
    assert (scan.geometry.is_placed, scan.geometry.spacing) == (False, (2, 0.75, 0.5))


def test_mr_has_only_its_own_window(tmp_path):
    dataset = build.image(VOXELS[0], Modality="MR", WindowCenter=5, WindowWidth=10)
    assert windows_for(read_scan(build.save(tmp_path / "a.dcm", dataset))) == {OWN: (0, 10)}


def test_a_flat_affine_is_refused_with_the_file_name(tmp_path):
    image = build.nifti_image(VOXELS)
    image.set_sform(np.diag([1, 1, 0, 1]), 1)
    nib.save(image, tmp_path / "flat.nii")
    with pytest.raises(InputError, match=r"flat\.nii has an invalid orientation"):
        read_scan(tmp_path / "flat.nii")


def test_nrrd_in_ras_is_turned_to_lps(tmp_path):
    form = build.nifti_image(VOXELS).affine
    header = {"space": "RAS", "space directions": form[:3, :3].T, "space origin": form[:3, 3]}
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS.T, header)
    assert np.allclose(read_scan(tmp_path / "a.nrrd").geometry.affine, build.AXIAL)


def test_unknown_spacing_stays_unknown(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS)
    nib.save(nib.Nifti1Image(VOXELS, None), tmp_path / "a.nii")
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS[0]), tmp_path / "a.mha")
    build.save(tmp_path / "a.dcm", build.image(VOXELS[0]))
    for name in ("a.tif", "a.png", "a.jpg", "a.bmp"):
        Image.fromarray(NOISE[0]).save(tmp_path / name, dpi=(300, 300))
    for path in tmp_path.iterdir():
        geometry = read_scan(path).geometry
        assert not geometry.is_placed, path
        assert not any(geometry.spacing), path


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_turns_a_picture_upright(name, tmp_path):
    pixels = np.zeros((16, 32), np.uint8)
    pixels[:8, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / name, exif=exif)
    assert np.array_equal(read_scan(tmp_path / name).array > 127, np.rot90(pixels, -1) > 0)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_alpha_is_dropped_and_16_bits_are_kept(name, tmp_path):
    rgba, deep = NOISE[:4].T, NOISE[0] * np.uint16(200)
    for stored, expected in ((rgba, rgba[..., :3]), (rgba[..., :2], rgba[..., 0]), (deep, deep)):
        Image.fromarray(stored).save(tmp_path / name)
        assert np.array_equal(read_scan(tmp_path / name).array, expected)


def test_a_palette_photograph_is_colour(tmp_path):
    image = Image.fromarray(NOISE[:3].T).quantize(200)
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_scan(tmp_path / "a.png").array, image.convert("RGB"))


def test_tiff_stacks_keep_their_calibration(tmp_path):
    path = tmp_path / "a.tif"
    imagej = {"axes": "ZYX", "unit": "micron", "spacing": 500}
    ome = {"axes": "ZYX", "PhysicalSizeZ": 500, "PhysicalSizeY": 250, "PhysicalSizeX": 100}
    for options in (
        {"imagej": True, "resolution": (0.01, 0.004), "metadata": imagej},
        {"ome": True, "metadata": ome, "compression": "lzw"},
    ):
        tifffile.imwrite(path, NOISE, **options)
        scan = read_scan(path)
        assert np.array_equal(scan.array, NOISE)
        assert scan.geometry.spacing == pytest.approx((0.5, 0.25, 0.1))


def test_tiff_pages_stack_and_time_points_do_not(tmp_path):
    for page in NOISE:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert np.array_equal(read_scan(tmp_path / "a.tif").array, NOISE)
    times = NOISE.reshape(2, 3, 32, 32)
    tifffile.imwrite(tmp_path / "b.tif", times, imagej=True, metadata={"axes": "TZYX"})
    assert np.array_equal(read_scan(tmp_path / "b.tif", volume=1).array, times[1])


def test_a_nifti_run_imports_no_other_format_library(tmp_path):
    build.nifti(tmp_path / "a.nii.gz", VOXELS)
    script = """
import sys
sys.modules["pydicom"] = None  # nibabel would import it, if it could.
from napari_transgunet.scans import finding, labels, masks, reading, writing
scan = reading.read_scan(finding.find_scans(".")[0])
writing.write_mask(labels.Mask.of(scan.array), scan, "mask.nii.gz")
masks.read_mask("mask.nii.gz", scan)
print(sorted({"highdicom", "SimpleITK", "tifffile", "nrrd", "imagecodecs"} & sys.modules.keys()))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.stdout.strip(), run.stderr) == (b"[]", b"")
