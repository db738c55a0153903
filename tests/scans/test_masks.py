import highdicom as hd
import nrrd
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageFilter
from pydicom.sr.codedict import codes

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.dicom.masks import find_source
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks import is_mask, read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import mask_path, write_mask
from tests.scans import builders as build

ROWS, COLUMNS = np.indices((64, 80))
IDS = (np.hypot(ROWS - 20, COLUMNS - 22) < 13) + np.uint8(2) * (
    np.hypot(ROWS - 44, COLUMNS - 58) < 15
)
ANY = (IDS > 0).astype(np.uint8)


def from_picture(path, pixels, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return read_mask(path)


@pytest.fixture
def ct(tmp_path):
    return read_scan(build.series(tmp_path / "ct", build.slices(build.counting())))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.jpg"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_white_on_black_is_id_1(name, mode, tmp_path):
    mask = from_picture(tmp_path / name, Image.fromarray(ANY * 255).convert(mode), quality=60)
    assert np.array_equal(mask.array, ANY)
    assert [label.id for label in mask.labels] == [1]


def test_smoothed_edges_and_old_jpeg_noise_in_a_png_are_id_1(tmp_path):
    white = Image.fromarray(ANY * 255)
    white.save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as noisy:
        for image in (noisy, white.filter(ImageFilter.GaussianBlur(0.6))):
            assert np.array_equal(from_picture(tmp_path / "a.png", image).array, ANY)


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 0, 2), (0, 1, 255), (0, 300, 7), (0, 0, 0)])
def test_grey_ids_stay_ids(values, tmp_path):
    ids = np.array(values, np.min_scalar_type(max(values)))[IDS]
    assert np.array_equal(from_picture(tmp_path / "a.png", ids).array, ids)


def test_many_grey_ids_stay_ids(tmp_path):
    ids = build.counting((16, 16), np.uint8).repeat(4, 0).repeat(4, 1)
    assert np.array_equal(from_picture(tmp_path / "a.png", ids).array, ids)


def test_grey_levels_in_a_jpeg_stay_apart(tmp_path):
    mask = from_picture(tmp_path / "a.jpg", np.uint8([0, 128, 255])[IDS], quality=95)
    assert [label.id for label in mask.labels] == [128, 255]


def test_indices_are_ids_and_keep_their_colours(tmp_path):
    image = Image.fromarray(IDS)
    image.putpalette([0, 0, 0, 0, 0, 255, 255, 0, 0])
    mask = from_picture(tmp_path / "a.png", image)
    assert np.array_equal(mask.array, IDS)
    assert [label.colour for label in mask.labels] == ["#0000ff", "#ff0000"]
    image = Image.fromarray(1 - ANY)
    image.putpalette([255, 255, 255, 0, 0, 0])
    assert np.array_equal(from_picture(tmp_path / "a.png", image).array, ANY)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_colour_has_one_id_whatever_is_beside_it(name, tmp_path):
    colours = np.uint8([(0, 0, 0), (255, 0, 0), (60, 130, 200)])
    both = from_picture(tmp_path / name, colours[IDS], quality=95).array
    alone = from_picture(tmp_path / name, colours[IDS & 2], quality=95).array
    assert both[44, 58] == alone[44, 58] > 1
    assert (both != np.uint8([0, 1, both[44, 58]])[IDS]).mean() < 0.01


def test_a_mask_drawn_in_alpha_alone(tmp_path):
    pixels = np.zeros((*IDS.shape, 4), np.uint8)
    pixels[..., 3] = ANY * 255
    assert np.array_equal(from_picture(tmp_path / "a.png", pixels).array, ANY)


def test_what_is_no_mask_is_refused(tmp_path):
    photograph = np.random.default_rng(0).integers(0, 256, (40, 40, 3), dtype=np.uint8)
    for name, pixels in (("a.png", photograph), ("b.png", photograph[..., 0]), ("c.jpg", IDS)):
        with pytest.raises(InputError, match=name):
            from_picture(tmp_path / name, pixels)
    for values in (build.counting(dtype=np.float32) / 7, -build.counting()):
        with pytest.raises(InputError, match="not a mask"):
            read_mask(build.nifti(tmp_path / "a.nii", values))


@pytest.mark.parametrize(
    ("where", "change"),
    [
        ((0, 3), 0.2),
        ((2, 3), 1),
        ((2, 3), 2),
        ((0, 3), 500),
        ((0, 2), 0.5),
        ((2, 0), 2),
        ((0, 1), 0.1),
    ],
)
def test_a_grid_that_does_not_fit_is_refused(where, change, ct, tmp_path):
    affine = build.AXIAL.copy()
    affine[where] += change
    with pytest.raises(InputError, match=r"other\.nii does not fit"):
        read_mask(build.nifti(tmp_path / "other.nii", np.ones((4, 6, 5), np.uint8), affine), ct)


def test_a_picture_of_another_size_is_refused(ct, tmp_path):
    Image.fromarray(IDS).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="it is 80 x 64 and the scan is 5 x 6 x 4"):
        read_mask(tmp_path / "a.png", ct)


@pytest.mark.parametrize("overlap", [False, True])
def test_slicer_layers_merge_unless_they_overlap(overlap, ct, tmp_path):
    layers = np.zeros((2, 4, 6, 5), np.uint8)
    layers[0, 0] = layers[1, 1] = 1
    layers[1, 0, 0, 0] = overlap
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": [[np.nan] * 3, *build.AXIAL[:3, :3].T],
        "space origin": build.AXIAL[:3, 3],
        "Segment0_Name": "liver",
        "Segment1_Name": "tumour",
    }
    path = tmp_path / "a.seg.nrrd"
    nrrd.write(str(path), layers, header)
    if overlap:
        with pytest.raises(ChoiceNeeded, match="overlap") as need:
            read_mask(path, ct)
        assert [choice.description for choice in need.value.choices] == ["liver", "tumour"]
    else:
        assert np.array_equal(read_mask(path, ct).array, layers[0] + 2 * layers[1])
    assert np.array_equal(read_mask(path, ct, segments=[2]).array, 2 * layers[1])
    with pytest.raises(InputError, match="no segment 9"):
        read_mask(path, ct, segments=[9])


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_each_kind_of_dicom_seg(kind, tmp_path):
    blank = dict.fromkeys(
        ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
        "",
    )
    sources = build.slices(build.counting(), SliceThickness=2, **blank)
    scan = read_scan(build.series(tmp_path / "ct", sources))
    ids = (build.counting() % 3 * [[[1]], [[0]], [[1]], [[1]]]).astype(np.uint8)
    segments = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in ((1, "liver"), (2, "spleen"))
    ]
    seg = hd.seg.Segmentation(sources, ids, kind, segments, hd.UID(), 1, hd.UID(), 1, *"abcd")
    mask = read_mask(build.save(tmp_path / "seg", seg), scan)
    assert np.array_equal(mask.array, ids)
    assert [label.name for label in mask.labels] == ["liver", "spleen"]


@pytest.mark.parametrize("format", ["dicom-seg", "rtstruct"])
def test_a_dicom_mask_knows_its_series(format, ct, tmp_path):
    ids = ct.array % 2
    path = mask_path(tmp_path / "masks", "a", format)
    write_mask(Mask.of(ids), ct, path)
    assert is_mask(path)
    assert find_source(path) in ct.files
    assert np.array_equal(read_scan(path).array, ids)
    other = build.slices(ct.array, SeriesInstanceUID="1.5", FrameOfReferenceUID="1.6")
    with pytest.raises(InputError, match="another series"):
        read_mask(path, read_scan(build.series(tmp_path / "other", other)))
    whole = path.read_bytes()
    for keep in range(len(whole) - 200, 200, -len(whole) // 9):
        path.write_bytes(whole[:keep])
        with pytest.raises(InputError):
            read_mask(path, ct)


def test_contours_overlap_or_miss_their_slices(ct, tmp_path):
    path = tmp_path / "a.rtstruct.dcm"
    write_mask(Mask.of(ct.array // 60 + 1), ct, path)
    structures = pydicom.dcmread(path)
    contour = structures.ROIContourSequence[0].ContourSequence[0]
    points = np.reshape(contour.ContourData, (-1, 3))
    for shift, problem in ((4, "overlap"), (1, "none of the slices"), (-2, "none of the slices")):
        contour.ContourData = np.add(points, [0, 0, shift]).ravel().tolist()
        structures.save_as(path)
        with pytest.raises(InputError, match=problem):
            read_mask(path, ct)
