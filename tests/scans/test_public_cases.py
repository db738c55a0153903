"""Every public case against its answer, where the shared folder lies beside the repository."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import default_format, mask_path, write_mask

ROOT = Path(__file__).parents[3] / "shared" / "formats"
if not ROOT.is_dir():
    pytest.skip("../shared/formats is absent", allow_module_level=True)
CASES = json.loads((ROOT / "expected.json").read_text(encoding="utf-8"))["cases"]
MASK_SOURCES = {
    "dicom_seg/liver": "dicom_seg/liver/source",
    "dicom_seg/odd_width": "dicom_seg/odd_width/source",
    "dicom_seg/overlaps": "dicom_seg/liver/source",
    "rtstruct/ge_phantom": "rtstruct/ge_phantom/source",
    "seg_nrrd/one_layer": "seg_nrrd/one_layer/CTChest4.nrrd",
    "seg_nrrd/overlapping": "seg_nrrd/one_layer/CTChest4.nrrd",
}


def cases(wanted):
    return pytest.mark.parametrize("case", list(filter(wanted, CASES)), ids=lambda case: case["id"])


def choices(read, *arguments, **options):
    with pytest.raises(ChoiceNeeded) as need:
        read(*arguments, **options)
    return need.value.choices


def check(scan, expected, lossy=False):
    values = scan.array.astype(np.float32) * (256 if "PALETTE" in str(expected) else 1)
    grid = (1, *scan.geometry.shape)[-3:]
    tolerance = 3 if lossy else 0.01
    assert list(grid[::-1]) == expected["size"]
    ends = [np.nanmin(values), np.nanmax(values)]
    assert ends == pytest.approx([expected["min"], expected["max"]], abs=tolerance)
    is_affine = scan.geometry.is_placed and not scan.dicom_frames  # Measured along its columns.
    spacing = (None, *(scan.geometry.proportions if is_affine else scan.geometry.spacing))[:-4:-1]
    assert spacing == pytest.approx(expected["spacing_mm"] or [None] * 3, abs=1e-4)
    assert scan.inverted == (expected.get("photometric") == "MONOCHROME1")
    values = values.reshape(*grid, -1)
    ndim = len(scan.geometry.shape)
    for probe in expected["probes"]:
        if "px" in probe:
            index = probe["px"][::-1]
        else:
            index = np.rint(scan.geometry.from_lps(probe["lps_mm"])[0]).astype(int)
            assert scan.to_lps([index[-ndim:]])[0] == pytest.approx(probe["lps_mm"], abs=0.01)
        assert values[tuple(index)] == pytest.approx(probe["value"], abs=tolerance)
    weights = values.sum(axis=-1, dtype=float)
    weights = np.nan_to_num(weights - np.nanmin(weights))
    shares = weights.sum(axis=(1, 2)) / weights.sum()
    within = [
        weights.sum(axis=(0, 3 - axis)) @ np.arange(grid[axis]) / weights.sum() for axis in (1, 2)
    ]
    centres = np.array([(index, *within) for index in range(grid[0])])
    if "centroid_px" in expected:
        assert not scan.geometry.is_placed
        assert (shares @ centres)[::-1] == pytest.approx(expected["centroid_px"], abs=0.1)
        return
    centroid = shares @ scan.to_lps(centres[:, -ndim:])
    assert centroid == pytest.approx(expected["centroid_lps_mm"], abs=0.01)
    corners = scan.to_lps(list(product(*[(0, n - 1) for n in scan.geometry.shape])))
    for corner in expected["corners_lps_mm"]:
        assert np.linalg.norm(corners - corner, axis=1).min() < 0.01


@cases(lambda case: "size" in case["expected"] and case["kind"] != "mosaic")
def test_a_scan_gives_its_figures_and_takes_its_mask_back(case, tmp_path):
    expected, path = case["expected"], ROOT / case["open"]
    count = expected.get("volumes", expected.get("layers", 1))
    offered = choices(read_scan, path) if count > 1 else []
    assert len(offered) in (0, count)
    scan = read_scan(path, **(offered[0].options if offered else {}))
    check(scan, expected, "Lossy" in case.get("note", "") or "YBR" in str(expected))
    for choice, figures in zip(offered, expected.get("per_volume", ()), strict=False):
        array = read_scan(path, **choice.options).array
        assert [array.min(), array.max()] == pytest.approx(
            [figures["min"], figures["max"]], abs=0.01
        )
    if case["kind"] in ("uneven_spacing", "gantry_tilt", "nifti_qform_sform"):
        assert scan.notes

    ids = np.zeros(scan.geometry.shape, np.uint8)
    ids[..., 1:4, 2:7] = 1
    ids.flat[0] = 3
    written = mask_path(tmp_path, scan.name, default_format(scan))
    write_mask(Mask.of(ids), scan, written)
    assert np.array_equal(read_mask(written, scan).array, ids)


@cases(lambda case: case["kind"] in ("multi_series", "mixed_orientation"))
def test_several_series_are_offered_and_each_opens(case):
    path = ROOT / case["open"]
    offered = choices(read_scan, path)
    listed = case["expected"].get("series", [case["expected"]])
    assert len(offered) == sum(series.get("orientations", 1) for series in listed)
    for choice in offered:
        assert read_scan(path, **choice.options).geometry.shape[::-1] == choice.size
    for series in listed:
        if "size" in series:
            check(read_scan(path, series=series["series_uid"]), series)


@cases(lambda case: case["id"] in MASK_SOURCES)
def test_segments_land_on_their_scan(case):
    expected, path = case["expected"], ROOT / case["open"]
    scan = read_scan(ROOT / MASK_SOURCES[case["id"]])
    offered = choices(read_mask, path, scan) if expected.get("overlapping_voxels") else []
    options = [choice.options for choice in offered] or [{}]
    masks = [read_mask(path, scan, **option) for option in options]
    found = {label.name: mask.array == label.id for mask in masks for label in mask.labels}
    segments = expected.get("segments") or expected["rois"]
    assert len(found) == len(segments)
    for segment in segments:
        inside = np.argwhere(found[segment["name"]])
        assert len(inside) == segment.get("voxels", segment.get("voxels_on_source"))
        assert scan.to_lps(inside).mean(0) == pytest.approx(segment["centroid_lps_mm"], abs=0.01)
    alone = read_mask(path, **options[0])
    assert np.count_nonzero(alone.array) == np.count_nonzero(masks[0].array)


@cases(lambda case: case["kind"] == "mosaic")
def test_a_mosaic_is_refused_by_name(case):
    with pytest.raises(InputError, match="mosaic"):
        read_scan(ROOT / case["open"])
