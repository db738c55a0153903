import gzip

import nibabel as nib
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import config

from napari_transgunet.errors import InputError
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import (
    FORMATS,
    check_format,
    default_format,
    format_of,
    mask_path,
    write_mask,
)
from tests.scans import builders as build

VOXELS = build.counting()
LABELS = (
    Label(2, "간 = liver", "#c04020"),
    Label(5, "absent", "#00ff00"),
    Label(255, "é", "#102030"),
)
IDS = np.uint8([0, 2, 255])[VOXELS % 3]


@pytest.fixture
def ct(tmp_path):
    return read_scan(build.series(tmp_path / "ct", build.slices(VOXELS)))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("ids", [IDS[0], IDS[0] * 0, IDS[0] // 255 * 255, IDS[0] * np.int32(2)])
def test_a_slice_mask_comes_back_with_its_ids_and_labels(format, ids, ct, tmp_path):
    scan, path = read_scan(ct.files[1]), mask_path(tmp_path, "마스크", format)
    write_mask(Mask(ids, LABELS), scan, path)
    mask = read_mask(path, scan)
    assert np.array_equal(mask.array, ids)
    assert format == "nifti" or set(LABELS) <= set(mask.labels)
    if format in ("png", "tiff"):
        with Image.open(path) as image:
            assert np.array_equal(image, ids)
    if "dcm" not in path.suffix:
        data = gzip.decompress(path.read_bytes()) if format == "nifti" else path.read_bytes()
        assert not any(secret in data for secret in (b"ller", build.PATIENT_ID.encode(), b"1.2.3"))


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "png"])
def test_an_empty_volume_with_no_labels_is_written(format, ct, tmp_path):
    write_mask(Mask(IDS * 0, ()), ct, tmp_path / f"a{FORMATS[format].suffixes[-1].upper()}")
    assert not read_mask(next(tmp_path.glob("a.*")), ct).array.any()


def test_nifti_gets_both_forms_of_its_source_and_none_of_its_text(tmp_path):
    source = build.nifti_image(VOXELS)
    source.set_qform(np.diag([-1, 2, 3, 1]), "scanner")
    source.set_sform(build.nifti_image(VOXELS).affine, "mni")
    source.header.set_xyzt_units("micron", "sec")
    for field in ("descrip", "aux_file", "db_name", "intent_name"):
        source.header[field] = b"Secret"
    source.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"Secret"))
    nib.save(source, tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    write_mask(Mask.of(IDS), scan, tmp_path / "mask.nii")
    header = nib.load(tmp_path / "mask.nii").header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)
    assert np.array_equal(header.get_qform(), source.header.get_qform())
    assert np.array_equal(header.get_sform(), source.header.get_sform())
    assert header.get_xyzt_units()[0] == "micron"
    assert b"Secret" not in (tmp_path / "mask.nii").read_bytes()


@pytest.mark.parametrize("shape", [(6, 5), (1, 6, 5), (1, 4, 6, 5)])
def test_a_flat_nifti_gets_a_mask_of_its_shape(shape, tmp_path):
    scan = read_scan(build.nifti(tmp_path / "a.nii", build.counting(shape)))
    write_mask(Mask.of(scan.array), scan, mask_path(tmp_path, "mask", default_format(scan)))
    written = np.asarray(nib.load(tmp_path / "mask.nii.gz").dataobj)
    assert np.array_equal(written.T, build.counting(shape[-3:]))


@pytest.mark.parametrize("format", ["nifti", "seg.nrrd", "tiff"])
def test_a_clip_with_no_position_takes_its_mask_back(format, tmp_path):
    clip = read_scan(build.save(tmp_path / "a.dcm", build.image(VOXELS, PixelSpacing=[0.2, 0.3])))
    path = mask_path(tmp_path, "mask", format)
    write_mask(Mask.of(IDS), clip, path)
    assert np.array_equal(read_mask(path, clip).array, IDS)
    assert read_mask(path).geometry.spacing[1:] == pytest.approx((0.2, 0.3))


def test_a_radiograph_gets_a_dicom_seg(tmp_path):
    scan = read_scan(build.save(tmp_path / "a.dcm", build.image(VOXELS[0], Modality="CR")))
    write_mask(Mask.of(IDS[0]), scan, tmp_path / "mask.dcm")
    assert np.array_equal(read_mask(tmp_path / "mask.dcm", scan).array, IDS[0])


@pytest.mark.parametrize("format", ["dicom-seg", "rtstruct"])
def test_dicom_masks_refer_to_their_patient_and_frames(format, tmp_path):
    source = build.enhanced(VOXELS, at=[1, 0, 0, 1])
    source.StudyDescription = "Übersicht"
    with config.disable_value_validation():
        source.update({"PatientSex": "unknown", "StudyDate": "anonymous"})
    scan = read_scan(build.save(tmp_path / "a.dcm", source), volume=1)
    ids = np.zeros(scan.array.shape, np.uint8)
    ids[1, 2:4] = 1
    path = mask_path(tmp_path, "mask", format)
    write_mask(Mask.of(ids), scan, path)
    assert np.array_equal(read_mask(path, scan).array, ids)
    written = pydicom.dcmread(path)
    for keyword in ("PatientName", "PatientID", "StudyDescription", "FrameOfReferenceUID"):
        assert written.get(keyword) == source.get(keyword)
    if format == "rtstruct":
        (frame,) = written.ROIContourSequence[0].ContourSequence[0].ContourImageSequence
    else:
        groups = written.PerFrameFunctionalGroupsSequence[0]
        (frame,) = groups.DerivationImageSequence[0].SourceImageSequence
    assert frame.ReferencedSOPClassUID == source.SOPClassUID
    assert frame.ReferencedSOPInstanceUID == source.SOPInstanceUID
    assert frame.ReferencedFrameNumber == 4


def test_a_series_that_changed_on_disk_is_not_referred_to(ct, tmp_path):
    build.series(tmp_path / "ct", build.slices(VOXELS, at=[5, 6, 7, 8]))
    with pytest.raises(InputError, match="have changed"):
        write_mask(Mask.of(IDS), ct, tmp_path / "mask.dcm")
    assert [path.name for path in tmp_path.iterdir()] == ["ct"]


def test_a_format_that_cannot_hold_the_mask_names_one_that_can(ct, tmp_path):
    uneven = read_scan(build.series(tmp_path / "b", build.slices(VOXELS, at=[0, 1, 2, 4])))
    volume = read_scan(build.nifti(tmp_path / "a.nii", VOXELS))
    for scan, format, remedy in (
        (ct, "png", "as nifti"),
        (uneven, "nifti", "as dicom-seg"),
        (uneven, "seg.nrrd", "as dicom-seg"),
        (volume, "dicom-seg", "as nifti"),
        (volume, "rtstruct", "as nifti"),
        (volume, "jpeg", "choose from nifti"),
    ):
        with pytest.raises(InputError, match=remedy):
            check_format(scan, format)
    with pytest.raises(InputError, match=r"\.nii\.gz"):
        format_of("mask.jpg")


def test_nothing_is_written_over_the_scan_or_from_a_wrong_mask(tmp_path):
    path = build.nifti(tmp_path / "a.nii", VOXELS)
    before, scan = path.read_bytes(), read_scan(path)
    for ids, target, cause in (
        (IDS, tmp_path / ".." / tmp_path.name / "a.nii", "the scan itself"),
        (IDS, path / "mask.nii", "Cannot write"),
        (IDS[1:], tmp_path / "mask.nii", "shape"),
        (IDS / 2, tmp_path / "mask.nii", "whole numbers"),
        (-VOXELS, tmp_path / "mask.nii", "whole numbers"),
    ):
        with pytest.raises(InputError, match=cause):
            write_mask(Mask(ids, ()), scan, target)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
