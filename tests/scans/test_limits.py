"""A small file cannot ask for much memory, nor lead to another computer."""

import bz2
import gzip
import json
import os

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from napari_transgunet import InputError, read_scan
from napari_transgunet.scans.finding import output_names
from napari_transgunet.scans.formats import nrrd
from napari_transgunet.scans.hosts import host_of
from napari_transgunet.scans.labels import LABELS_KEY
from napari_transgunet.scans.masks import read_mask
from tests.scans.builders import AXIAL, counting, nifti

NRRD = b"NRRD0004\ntype: uint8\ndimension: 2\nsizes: 3 2\n"
META = b"NDims = 3\nDimSize = 3 2 1\nElementType = MET_UCHAR\n"


@pytest.mark.parametrize("shape", [(1, 1, 300_000), (1, 1, 1, 600, 600)])
def test_countless_slices_or_time_points_are_refused(shape, tmp_path):
    nib.save(nib.Nifti2Image(np.zeros(shape, np.uint8), np.eye(4)), tmp_path / "a.nii.gz")
    with pytest.raises(InputError, match="limit of 250,000"):
        read_scan(tmp_path / "a.nii.gz")


@pytest.mark.parametrize(("name", "pack"), [(b"gzip", gzip.compress), (b"bzip2", bz2.compress)])
def test_nrrd_unpacks_no_more_than_its_header_needs(name, pack, tmp_path, monkeypatch):
    path, header = tmp_path / "a.nrrd", NRRD + b"encoding: %s\nline skip: 1\n\nskipped\n" % name
    path.write_bytes(header + pack(bytes(range(6))))
    assert read_scan(path).array.tolist() == [[0, 1, 2], [3, 4, 5]]
    path.write_bytes(header + pack(bytes(20_000_000)))
    monkeypatch.setattr(nrrd.nrrd, "read_data", lambda *_: pytest.fail("It was unpacked."))
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


def test_nrrd_skips_no_lines_past_its_end(tmp_path):
    (tmp_path / "a.nrrd").write_bytes(NRRD + b"encoding: raw\nline skip: %d\n\n123456" % 10**15)
    with pytest.raises(InputError, match="damaged"):
        read_scan(tmp_path / "a.nrrd")


@pytest.mark.skipif(
    os.name == "nt", reason="only elsewhere is //folder a local stand-in for a host"
)
@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.nhdr", NRRD + b"encoding: raw\ndata file: %s\n"),
        ("a.mhd", META + b"ElementDataFile = %s\n"),
        ("a.mhd", b"Comment = ElementDataFile = a.raw\n" + META + b"ElementDataFile : %s\n"),
        ("a.mhd", META + b"ElementDataFile = LIST\n%s\n"),
    ],
)
def test_a_header_cannot_name_data_on_another_computer(name, header, tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(range(6)))
    (tmp_path / name).write_bytes(header % b"a.raw")
    assert read_scan(tmp_path / name).array.tolist() == [[0, 1, 2], [3, 4, 5]]
    (tmp_path / name).write_bytes(header % (b"/" + os.fsencode(tmp_path / "a.raw")))
    with pytest.raises(InputError, match="another computer"):
        read_scan(tmp_path / name)


def test_every_spelling_of_a_host_is_seen():
    assert {host_of(x) for x in (r"\\Pacs\a\b", "//pacs/c", r"/\pacs/a/../..")} == {"//pacs"}
    for device in (r"\\?\UNC\pacs\a", r"\\.\pipe\a", r"\??\UNC\pacs\a", "//?/C:/../UNC/pacs"):
        assert host_of(device) not in (None, "//pacs", host_of(device + "/b"))
    assert {host_of(x) for x in (r"C:\a", "/a//b", "../a", "")} == {None}


@pytest.mark.parametrize("field", [{"id": 10**12}, {"name": 1}, {"colour": "<b>"}])
def test_a_mask_with_impossible_labels_is_damaged(field, tmp_path):
    text = PngInfo()
    text.add_itxt(LABELS_KEY, json.dumps([{"id": 1, "name": "a", "colour": "#000000"} | field]))
    Image.new("L", (3, 2)).save(tmp_path / "a.png", pnginfo=text)
    with pytest.raises(InputError, match="damaged"):
        read_mask(tmp_path / "a.png")


def test_a_grid_beyond_any_patient_is_refused(tmp_path):
    with pytest.raises(InputError, match="invalid orientation or spacing"):
        read_scan(nifti(tmp_path / "a.nii", counting(), AXIAL * [1e30, 1e30, 1e30, 1]))


def test_many_scans_of_one_name_are_all_told_apart():
    names = output_names(["a-3.png", "A.png", *["a.png"] * 5000])
    assert names[:4] == ["a-3", "A", "a-2", "a-4"]
    assert len({name.lower() for name in names}) == 5002
