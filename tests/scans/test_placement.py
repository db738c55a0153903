"""Each written mask, read back by another library, lies where it belongs."""

import highdicom as hd
import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.measure import points_in_poly

from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import mask_path, write_mask
from tests.scans import builders as build

GRIDS = ("straight", "oblique", "sheared")


def random_case(grid, seed):
    """Voxel values that are also the label ids, and where they lie."""
    random = np.random.default_rng(seed)
    affine = np.diag([*random.uniform(0.4, 4, 3), 1])
    affine[:3, 3] = random.uniform(-500, 500, 3)
    if grid != "straight":
        affine[:3, :3] = Rotation.random(rng=random).as_matrix() @ affine[:3, :3]
    ids = random.integers(0, 3, (3, 5, 4)).astype(np.int16)
    ids, affine = build.restored(ids, affine, build.ORDERS[seed])
    if grid == "sheared":
        affine[:3, 0] += affine[:3, 1:3] @ random.uniform(0.1, 0.4, 2)
    return ids, affine


def from_nifti(path):
    """SimpleITK refuses shear, but still hands over the rows of the sform."""
    if nib.load(path).header["qform_code"]:
        image = sitk.ReadImage(path)
        ids = sitk.GetArrayFromImage(image)
        return ids, lambda at: [image.TransformIndexToPhysicalPoint(i[::-1].tolist()) for i in at]
    image = nib.load(path)
    affine = (build.RAS @ image.affine)[:, [2, 1, 0, 3]]
    return np.asarray(image.dataobj).T, lambda at: build.positions(affine, at)


def from_nrrd(path):
    ids, header = nrrd.read(str(path))
    assert header["space"] == "left-posterior-superior"
    return ids, lambda at: at @ header["space directions"] + header["space origin"]


def from_seg(path, id):
    seg = pydicom.dcmread(path)
    found = []
    planes = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns)
    for number, groups in enumerate(seg.PerFrameFunctionalGroupsSequence, start=1):
        if groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber == id:
            to_patient = hd.spatial.PixelToReferenceTransformer.for_image(seg, number)
            found.extend(to_patient(np.argwhere(planes[number - 1])[:, ::-1]))
    return found


def from_rtstruct(path, id, shape, affine):
    inside = np.zeros(shape, bool)
    centres = np.argwhere(np.ones(shape[1:]))
    for contour in pydicom.dcmread(path).ROIContourSequence[id - 1].ContourSequence:
        points = np.reshape(contour.ContourData, (-1, 3))
        indices = build.positions(np.linalg.inv(affine), points)
        on_edges = build.positions(affine, np.rint(2 * indices) / 2)
        assert np.abs(on_edges - points).max() < 0.01
        inside[round(indices[0, 0])] ^= points_in_poly(centres, indices[:, 1:]).reshape(shape[1:])
    return build.positions(affine, np.argwhere(inside))


def assert_same_points(found, expected):
    assert len(found) == len(expected)
    assert KDTree(found).query(expected)[0].max() < 0.01


def written(scan, folder, format):
    path = mask_path(folder, "mask", format)
    write_mask(Mask.of(scan.array), scan, path)
    assert np.array_equal(read_mask(path, scan).array, scan.array)
    return path


def assert_volume_formats_land(scan, folder, ids, affine):
    for format, read in (("nifti", from_nifti), ("seg.nrrd", from_nrrd)):
        stored, to_lps = read(written(scan, folder, format))
        for id in (1, 2):
            expected = build.positions(affine, np.argwhere(ids == id))
            assert_same_points(to_lps(np.argwhere(stored == id)), expected)


@pytest.mark.parametrize("grid", GRIDS)
def test_masks_of_a_nifti_land_in_all_48_orders(grid, tmp_path):
    for seed in range(48):
        ids, affine = random_case(grid, seed)
        scan = read_scan(build.nifti(tmp_path / "scan.nii.gz", ids, affine))
        assert_volume_formats_land(scan, tmp_path, ids, affine)


@pytest.mark.parametrize(
    ("grid", "seed"),
    [("straight", seed) for seed in range(48)]
    + [(grid, seed) for grid in GRIDS[1:] for seed in range(0, 48, 7)],
)
def test_masks_of_a_dicom_series_land_in_every_format(grid, seed, tmp_path):
    ids, affine = random_case(grid, seed)
    scan = read_scan(build.series(tmp_path / "series", build.slices(ids, affine)))
    assert_volume_formats_land(scan, tmp_path, ids, affine)
    seg, contours = (written(scan, tmp_path, format) for format in ("dicom-seg", "rtstruct"))
    for id in (1, 2):
        expected = build.positions(affine, np.argwhere(ids == id))
        assert_same_points(from_seg(seg, id), expected)
        assert_same_points(from_rtstruct(contours, id, ids.shape, affine), expected)


@pytest.mark.parametrize("grid", GRIDS)
def test_a_cropped_mask_in_any_order_lands_on_its_scan(grid, tmp_path):
    affine = random_case(grid, 0)[1]
    scan = read_scan(build.nifti(tmp_path / "scan.nii", build.counting(), affine))
    ids = np.zeros(scan.array.shape, np.uint8)
    ids[1:3, 2:, 1:4] = scan.array[1:3, 2:, 1:4]
    affine[:3, 3] = build.positions(affine, [1, 2, 1])
    for order in build.ORDERS:
        path = build.nifti(tmp_path / "mask.nii", *build.restored(ids[1:3, 2:, 1:4], affine, order))
        assert np.array_equal(read_mask(path, scan).array, ids), order


@pytest.mark.parametrize("format", ["dicom-seg", "rtstruct"])
def test_a_dicom_mask_lands_on_its_converted_scan(format, tmp_path):
    ids = build.counting() % 3
    path = written(read_scan(build.series(tmp_path / "ct", build.slices(ids))), tmp_path, format)
    for order in build.ORDERS[::5]:
        scan = read_scan(build.nifti(tmp_path / "ct.nii", *build.restored(ids, build.AXIAL, order)))
        assert np.array_equal(read_mask(path, scan).array, scan.array), order


def test_tilted_uneven_slices_keep_their_places(tmp_path):
    ids, at = build.counting() % 3, [0, 1, 2.5, 7]
    affine = random_case("sheared", 3)[1]
    scan = read_scan(build.series(tmp_path / "ct", build.slices(ids, affine, at)))
    indices = np.argwhere(ids == 1).astype(float)
    indices[:, 0] = np.take(at, indices[:, 0].astype(int))
    expected = build.positions(affine, indices)
    assert_same_points(from_seg(written(scan, tmp_path, "dicom-seg"), 1), expected)
    contours = pydicom.dcmread(written(scan, tmp_path, "rtstruct")).ROIContourSequence[0]
    firsts = [contour.ContourData[:3] for contour in contours.ContourSequence]
    assert set(build.positions(np.linalg.inv(affine), firsts)[:, 0].round(3)) == set(at)
