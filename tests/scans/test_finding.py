import pytest

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import find_scans, output_names, scan_name
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import write_mask
from tests.scans import builders as build

VOXELS = build.counting()


def test_a_folder_of_scans_leaves_out_strays_and_data_halves(tmp_path):
    scans = ["a.NII.GZ", "b.hdr", "c.mhd", "d.nhdr", "e.png"]
    for name in [*scans, "b.img", "c.raw", "d.raw.gz", "._e.png", "labels.json", "README"]:
        (tmp_path / name).touch()
    (tmp_path / "empty").mkdir()
    build.series(tmp_path / "f" / "nested", build.slices(VOXELS))
    assert [path.name for path in find_scans(tmp_path)] == [*scans, "f"]
    assert find_scans(tmp_path / "e.png") == [tmp_path / "e.png"]
    with pytest.raises(InputError, match="holds no scans"):
        find_scans(tmp_path / "empty")


def test_a_series_with_a_preview_is_one_scan(tmp_path):
    build.series(tmp_path, build.slices(VOXELS))
    (tmp_path / "preview.jpg").touch()
    assert find_scans(tmp_path) == [tmp_path]


def test_radiographs_are_a_scan_each(tmp_path):
    files = [
        build.save(tmp_path / f"{n}.dcm", build.image(VOXELS[n], Modality="DX")) for n in (0, 1)
    ]
    assert find_scans(tmp_path) == files


def test_dicom_masks_are_found_only_where_there_are_no_dicom_images(tmp_path):
    scan = read_scan(build.series(tmp_path / "ct", build.slices(VOXELS)))
    mask = tmp_path / "masks" / "ct.seg.dcm"
    write_mask(Mask.of(VOXELS % 2), scan, mask)
    assert find_scans(tmp_path) == [tmp_path / "ct"]
    assert find_scans(mask.parent) == [mask]


def test_names_lose_only_a_format_suffix(tmp_path, monkeypatch):
    names = {"a.b.Nii.gz": "a.b", "a.seg.nrrd": "a", "a.rtstruct.dcm": "a", "1.2.84": "1.2.84"}
    assert {name: scan_name(name) for name in names} == names
    monkeypatch.chdir(tmp_path)
    assert scan_name(".") == tmp_path.name


def test_output_names_differ_in_more_than_case():
    paths = ["x/a.png", "y/A.nii", "a-2.jpg", "z/a.jpg", "\u00e9.png", "e\u0301.png"]
    assert output_names(paths) == ["a", "A-3", "a-2", "a-4", "\u00e9", "e\u0301-2"]
