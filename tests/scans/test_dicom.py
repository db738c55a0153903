import shutil

import imagecodecs
import numpy as np
import pytest
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet
from scipy.spatial.transform import Rotation

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.reading import read_scan
from tests.scans import builders as build

VOXELS = build.counting()


def offered(path, **options):
    with pytest.raises(ChoiceNeeded) as need:
        read_scan(path, **options)
    return need.value


def test_a_nested_series_is_sorted_by_position_past_strays_and_copies(tmp_path):
    datasets = build.slices(VOXELS, RescaleSlope=1, RescaleIntercept=-1024)
    datasets[2].update({"WindowCenter": [40, 50], "WindowWidth": [400, 10]})
    folder = build.series(tmp_path / "환자" / "study" / "ct", datasets)
    (folder / "README.txt").write_text("Not an image.")
    (folder / "._IM8").write_bytes(b"\0" * 200)
    shutil.copy(folder / "IM9", folder / "IM9 (copy)")
    scan = read_scan(tmp_path / "환자")
    assert scan.array.dtype == np.int16
    assert np.array_equal(scan.array, VOXELS - 1024)
    assert np.allclose(scan.geometry.affine, build.AXIAL)
    assert (scan.name, scan.modality, scan.window, scan.notes) == ("환자", "CT", (-160, 240), ())


def test_a_cd_opens_from_its_directory_file(tmp_path):
    cd = FileSet()
    study = {"StudyDate": "20200101", "StudyTime": "1200", "StudyID": "1", "SeriesNumber": 1}
    for number, dataset in enumerate(build.slices(VOXELS, **study)):
        cd.add(build.save(tmp_path / str(number), dataset))
    cd.write(tmp_path / "cd")
    cd._stage["t"].cleanup()
    assert np.array_equal(read_scan(tmp_path / "cd" / "DICOMDIR").array, VOXELS)


def test_one_file_opens_alone_or_with_its_series(tmp_path):
    build.series(tmp_path, build.slices(VOXELS))
    build.series(tmp_path, build.slices(VOXELS + 1, SeriesInstanceUID="1.2.5"), "other{}")
    alone = read_scan(tmp_path / "IM8")
    assert np.array_equal(alone.array, VOXELS[-1])
    assert np.allclose(alone.to_lps([[0, 0]]), [[-20, 30, 106]])
    whole = read_scan(tmp_path / "IM8", whole_series=True)
    assert np.array_equal(whole.array, VOXELS)
    assert (whole.name, whole.options) == (tmp_path.name, {"whole_series": True})


def test_series_are_listed_without_their_patients(tmp_path):
    build.series(tmp_path / "a", build.slices(VOXELS, SeriesDescription="Thorax nativ ü"))
    other = build.slices(VOXELS[:2], SeriesInstanceUID="1.2.5", Modality="MR", PatientID="Z9Z")
    build.series(tmp_path / "b", other)
    need = offered(tmp_path)
    assert "series 1: Thorax nativ ü, axial, patient 1/2, CT, 5 x 6 x 4" in str(need)
    assert not any(secret in str(need) for secret in ("Müller", build.PATIENT_ID, "Z9Z"))
    for series in (need.choices[1].options["series"], "2", "1.2.5"):
        assert read_scan(tmp_path, series=series).modality == "MR"
    assert len(offered(tmp_path, series=3).choices) == 2


def test_orientations_and_then_time_points_are_chosen(tmp_path):
    build.series(tmp_path, build.slices(VOXELS, AcquisitionNumber=1))
    build.series(tmp_path, build.slices(VOXELS[:3] + 500, AcquisitionNumber=2), "late{}")
    build.series(tmp_path, build.slices(VOXELS[:1], build.AXIAL[:, [1, 0, 2, 3]]), "scout{}")
    axial = next(choice for choice in offered(tmp_path).choices if "axial" in choice.description)
    assert axial.size == (5, 6, 4)
    times = offered(tmp_path, **axial.options).choices
    late = next(choice for choice in times if "acquisition 2" in choice.description)
    assert np.array_equal(read_scan(tmp_path, **late.options).array, VOXELS[:3] + 500)
    with pytest.raises(InputError, match="no volume 2"):
        read_scan(tmp_path, volume=2, **axial.options)


def test_repeats_that_cannot_be_told_apart_are_refused(tmp_path):
    build.series(tmp_path, build.slices(VOXELS, at=[0, 1, 1, 2]))
    with pytest.raises(InputError, match="more images at some positions"):
        read_scan(tmp_path)


def test_enhanced_frames_are_sorted_split_and_rescaled_one_by_one(tmp_path):
    dataset = build.enhanced(VOXELS, at=[1, 0, 0, 1], slopes=[0.5, 1, 1000, 1])
    path = build.save(tmp_path / "enhanced.dcm", dataset)
    first, second = (read_scan(path, **choice.options) for choice in offered(path).choices)
    assert np.array_equal(first.array, [VOXELS[1], VOXELS[0] / 2])
    assert np.array_equal(second.array, [VOXELS[2] * 1000.0, VOXELS[3]])
    assert np.allclose(second.geometry.affine, build.AXIAL)


def test_values_beyond_16_bits_widen_the_array(tmp_path):
    stored = (VOXELS * np.uint16(500)).astype(np.uint16)
    build.series(tmp_path, build.slices(stored, RescaleSlope=1, RescaleIntercept=-1024))
    assert np.array_equal(read_scan(tmp_path).array, stored.astype(int) - 1024)


@pytest.mark.parametrize("decimals", [2, 3])
def test_rounded_positions_count_as_even(decimals, tmp_path):
    affine = build.AXIAL.copy()
    affine[:3] = Rotation.from_rotvec([0.3, 0.5, 0.1]).as_matrix() @ affine[:3]
    datasets = build.slices(build.counting((40, 2, 2)), affine)
    for dataset in datasets:
        dataset.ImagePositionPatient = [round(x, decimals) for x in dataset.ImagePositionPatient]
    scan = read_scan(build.series(tmp_path, datasets))
    assert np.allclose(scan.geometry.affine, affine, atol=0.005)


def test_a_missing_slice_is_told_and_leaves_the_gap_unknown(tmp_path):
    scan = read_scan(build.series(tmp_path, build.slices(VOXELS, at=[0, 1, 2, 4])))
    assert scan.geometry.spacing == (None, 0.75, 0.5)
    assert scan.to_lps([[3, 0, 0]])[0, 2] == 108
    assert "2 to 4 mm" in scan.notes[0]


@pytest.mark.parametrize("name", ["IM{}", "{}.dcm"])
def test_a_corrupt_slice_is_named(name, tmp_path):
    victim = build.series(tmp_path, build.slices(VOXELS), name) / name.format(11)
    whole = victim.read_bytes()
    for keep in range(0, len(whole), 11):
        victim.write_bytes(whole[:keep])
        with pytest.raises(InputError, match=f"{victim.name} is damaged"):
            read_scan(tmp_path)


def test_damage_in_another_folder_is_only_noted(tmp_path):
    build.series(tmp_path / "good", build.slices(VOXELS))
    (tmp_path / "bad.dcm").write_text("?")
    assert "bad.dcm" in read_scan(tmp_path).notes[0]


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEGLosslessSV1])
def test_compressed_signed_values_are_exact(syntax, tmp_path):
    values = build.counting((16, 16)) - 100
    dataset = build.image(values)
    if syntax == uid.JPEGLosslessSV1:
        twelve_bits = values.view(np.uint16) & 0xFFF
        frame = imagecodecs.jpeg8_encode(twelve_bits, lossless=True, bitspersample=12)
        dataset.update({"BitsStored": 12, "HighBit": 11, "PixelData": encapsulate([frame])})
        dataset.file_meta.TransferSyntaxUID = syntax
    else:
        dataset.compress(syntax)
    assert np.array_equal(read_scan(build.save(tmp_path / "a.dcm", dataset)).array, values)


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit])
def test_jpeg_colour_is_converted_once(syntax, tmp_path):
    colours = np.full((16, 16, 3), (200, 60, 30), np.uint8)
    frame = imagecodecs.jpeg8_encode(colours, level=100)
    dataset = build.image(colours, "YBR_FULL", PixelData=encapsulate([frame]))
    dataset.file_meta.TransferSyntaxUID = syntax
    assert np.allclose(read_scan(build.save(tmp_path / "a.dcm", dataset)).array, colours, atol=2)


def test_video_compression_is_refused_by_name(tmp_path):
    dataset = build.image(VOXELS[0], PixelData=encapsulate([b"film"]))
    dataset.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    with pytest.raises(InputError, match="MPEG-4"):
        read_scan(build.save(tmp_path / "a.dcm", dataset))


def test_a_file_with_no_preamble_and_no_suffix_opens(tmp_path):
    dataset = build.slices(VOXELS)[1]
    del dataset.file_meta
    dcmwrite(tmp_path / "1.2.840.7", dataset, implicit_vr=True, little_endian=True)
    assert np.array_equal(read_scan(tmp_path / "1.2.840.7").array, VOXELS[1])


def test_radiographs_keep_their_values_and_are_never_stacked(tmp_path):
    for view in (1, 2):
        attributes = {"Modality": "CR", "InstanceNumber": view, "ImagerPixelSpacing": [0.1, 0.2]}
        build.save(tmp_path / f"{view}.dcm", build.image(VOXELS[view], "MONOCHROME1", **attributes))
    scan = read_scan(tmp_path, **offered(tmp_path).choices[1].options)
    assert np.array_equal(scan.array, VOXELS[2])
    assert (scan.inverted, scan.geometry.spacing) == (True, (0.1, 0.2))


@pytest.mark.parametrize(("deltas", "spacing"), [([0.02], 0.2), ([0.02, 0.03], None)])
def test_an_ultrasound_clip_is_calibrated_in_plane_only(deltas, spacing, tmp_path):
    units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    regions = [build.item(PhysicalDeltaX=d, PhysicalDeltaY=d, **units) for d in deltas]
    frames = build.counting((3, 4, 5, 3), np.uint8)
    dataset = build.image(frames, "RGB", Modality="US", SequenceOfUltrasoundRegions=regions)
    scan = read_scan(build.save(tmp_path / "clip.dcm", dataset))
    assert np.array_equal(scan.array, frames)
    assert scan.geometry.spacing == (None, spacing, spacing)


@pytest.mark.parametrize("scale", [1, 256])
def test_a_palette_becomes_colour(scale, tmp_path):
    dataset = build.image(np.array([[0, 1], [1, 0]], np.uint8), "PALETTE COLOR")
    for colour, value in {"Red": 200, "Green": 100, "Blue": 50}.items():
        entries = np.array([0, value * scale], "<u2").tobytes()
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [2, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", entries)
    assert read_scan(build.save(tmp_path / "a.dcm", dataset)).array[0, 1].tolist() == [200, 100, 50]
