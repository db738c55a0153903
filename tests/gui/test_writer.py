import nibabel as nib
import numpy as np
import pytest
from npe2 import PluginManager

from napari_transgunet import InputError, read_scan
from napari_transgunet.gui.writer import write_labels
from napari_transgunet.scans.masks import read_mask
from napari_transgunet.scans.writing import FORMATS
from tests.gui.helpers import FLIPPED, PLUGIN, SAGITTAL, body, open_body, segment, settle
from tests.scans import builders


def drawn_by_hand(viewer, image):
    viewer._new_labels()
    layer = viewer.layers[-1]
    layer.data[image.data > 100] = 1
    return layer


def test_the_manifest_offers_every_format(viewer):
    writers = PluginManager.instance().get_manifest(PLUGIN).contributions.writers
    offered = {writer.display_name: tuple(writer.filename_extensions) for writer in writers}
    assert offered == {format.title: format.suffixes for format in FORMATS.values()}


@pytest.mark.parametrize("format", FORMATS)
def test_a_layer_drawn_by_hand_is_written_on_its_scan(viewer, tmp_path, format):
    stored, affine = builders.restored(body(), builders.AXIAL, FLIPPED)
    slices = builders.slices(stored[:1] if format == "png" else stored, affine)
    folder = builders.series(tmp_path / "ct", slices)
    (image,) = viewer.open(folder, plugin=PLUGIN)
    path = tmp_path / f"mask{FORMATS[format].suffixes[0]}"
    assert drawn_by_hand(viewer, image).save(str(path), plugin=PLUGIN) == [str(path)]
    scan = read_scan(folder)
    np.testing.assert_array_equal(read_mask(path, scan).array > 0, scan.array > 100)


def test_a_layer_stays_with_its_scan_when_another_of_that_size_is_opened(viewer, tmp_path):
    layer = drawn_by_hand(viewer, open_body(viewer, tmp_path, SAGITTAL))
    open_body(viewer, tmp_path, FLIPPED, "other")
    assert not layer.visible
    layer.save(str(tmp_path / "mask.nii.gz"), plugin=PLUGIN)
    mask, scan = nib.load(tmp_path / "mask.nii.gz"), nib.load(tmp_path / "body.nii.gz")
    np.testing.assert_array_equal(mask.affine, scan.affine)
    np.testing.assert_array_equal(mask.get_fdata(), scan.get_fdata() > 100)


def test_a_layer_drawn_by_hand_belongs_to_the_selected_scan_of_several(viewer, tmp_path):
    open_body(viewer, tmp_path, name="larger", array=body((12, 70, 100)))
    layer = drawn_by_hand(viewer, open_body(viewer, tmp_path, FLIPPED))
    layer.save(str(tmp_path / "mask.nii.gz"), plugin=PLUGIN)
    mask, scan = nib.load(tmp_path / "mask.nii.gz"), nib.load(tmp_path / "body.nii.gz")
    np.testing.assert_array_equal(mask.get_fdata(), scan.get_fdata() > 100)


def test_a_layer_that_is_off_its_scan_is_refused(viewer, tmp_path):
    moved = drawn_by_hand(viewer, open_body(viewer, tmp_path))
    moved.translate = (0, 3, 0)
    for layer in (moved, viewer.add_labels(np.ones((3, 4, 5), np.uint8), units="mm")):
        with pytest.raises(InputError, match="position is unknown"):
            write_labels(str(tmp_path / "mask.nii.gz"), *layer.as_layer_data_tuple()[:2])
    assert not (tmp_path / "mask.nii.gz").exists()


def test_the_dock_saves_names_and_refuses_the_scans_own_file(dock, viewer, tmp_path, notices):
    open_body(viewer, tmp_path, SAGITTAL)
    segment(dock)
    for name in ("mask.seg.nrrd", "body.nii.gz"):
        dock.segment.masks.save(tmp_path / name)
        settle()
    scan = read_scan(tmp_path / "body.nii.gz")
    saved = read_mask(tmp_path / "mask.seg.nrrd", scan)
    np.testing.assert_array_equal(saved.array, scan.array > 100)
    assert saved.labels == dock.session.case.mask.labels
    assert "is the scan itself" in notices[-1]
