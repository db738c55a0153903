import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
from npe2 import PluginManager
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from napari_transgunet import read_scan
from napari_transgunet.errors import InputError
from napari_transgunet.gui import samples
from napari_transgunet.gui.chooser import Chooser
from napari_transgunet.gui.waiting import Wait
from napari_transgunet.scans.kinds import KINDS
from napari_transgunet.scans.labels import Label, Mask
from napari_transgunet.scans.writing import write_mask
from tests.gui.helpers import (
    AS_IS,
    FLIPPED,
    PLUGIN,
    SAGITTAL,
    body,
    letters,
    open_body,
    settle,
    study,
)
from tests.scans import builders


def is_offered(name):
    readers = PluginManager.instance().iter_compatible_readers(name)
    return any(reader.plugin_name == PLUGIN for reader in readers)


def on_dialog(kind, action):
    def look():
        if isinstance(dialog := QApplication.activeModalWidget(), kind):
            action(dialog)
        else:
            QTimer.singleShot(5, look)

    QTimer.singleShot(0, look)


def answer(row):
    """Pick this row of the next chooser, or cancel it; returns the rows that it listed."""
    listed = []

    def pick(dialog):
        items = map(dialog.list.topLevelItem, range(dialog.list.topLevelItemCount()))
        listed.extend([item.text(column) for column in range(3)] for item in items)
        dialog.list.setCurrentItem(dialog.list.topLevelItem(row or 0))
        dialog.done(row is not None)

    on_dialog(Chooser, pick)
    return listed


def test_it_is_offered_for_every_scan_and_not_for_other_plugins_files(viewer):
    ours = ["IM000001", "I1", "DICOMDIR", "1.2.840.7", "1.2.840.7013", "a.b/IMG"]
    ours += [f"scan{suffix}" for suffix in KINDS] + [f"SCAN{suffix.upper()}" for suffix in KINDS]
    assert [name for name in ours if not is_offered(name)] == []
    assert not any(map(is_offered, ["cells.npy", "points.csv", "cells.h5", "film.mp4"]))


@pytest.mark.parametrize(
    ("order", "sides"), [(AS_IS, "APRL"), (FLIPPED, "APRL"), (SAGITTAL, "SIAP")]
)
def test_any_storage_is_shown_alike_starting_in_its_own_plane(viewer, tmp_path, order, sides):
    image = open_body(viewer, tmp_path, order)
    np.testing.assert_array_equal(image.data, body()[::-1])
    np.testing.assert_allclose(image.scale, (2, 0.75, 0.5))
    assert letters(viewer) == sides
    assert viewer.canvas.overlays.scale_bar.visible


def test_letters_follow_flips_transposes_rolls_and_rotation(viewer, tmp_path):
    image = open_body(viewer, tmp_path)
    viewer.scene.camera.orientation2d = ("up", "left")
    assert letters(viewer) == "PALR"
    viewer.scene.camera.orientation2d = ("down", "right")
    viewer.dims.transpose()
    assert letters(viewer) == "RLAP"
    viewer.dims.order = (1, 0, 2)
    assert letters(viewer) == "SIRL"
    viewer.dims.order = (0, 1, 2)
    image.affine = np.diag([1, 1, -1, 1])
    assert letters(viewer) == "APLR"
    viewer.dims.ndisplay = 3
    assert letters(viewer) == ""


def test_an_unplaced_picture_has_no_letters_and_no_scale(viewer, tmp_path):
    viewer.layers.remove(open_body(viewer, tmp_path))
    viewer.open(builders.save(tmp_path / "x.DCM", builders.image(body()[0])), plugin=PLUGIN)
    assert letters(viewer) == ""
    assert not viewer.canvas.overlays.scale_bar.visible


def test_one_file_opens_its_series_inverted_and_names_nobody(viewer, tmp_path):
    slices = builders.slices(body(), PhotometricInterpretation="MONOCHROME1")
    (image,) = viewer.open(builders.series(tmp_path / "ct", slices) / "IM9", plugin=PLUGIN)
    assert (image.name, image.data.shape, image.colormap.name) == ("ct", body().shape, "gray_r")
    visible = repr(image.as_layer_data_tuple()[1])
    assert "Müller" not in visible
    assert builders.PATIENT_ID not in visible


@pytest.mark.parametrize("row", [1, None])
def test_several_series_ask(viewer, tmp_path, row):
    for number in (1, 2):
        about = {"SeriesInstanceUID": f"1.{number}", "SeriesDescription": f"phase {number}"}
        slices = builders.slices(body()[: 2 + number], SeriesNumber=number, **about)
        builders.series(tmp_path / str(number), slices)
    listed = answer(row)
    opened = viewer.open(tmp_path, plugin=PLUGIN)
    assert "phase 2" in listed[1][0]
    assert listed[1][1:] == ["CT", "96 \u00d7 64 \u00d7 4"]
    assert [len(layer.data) for layer in opened] == ([4] if row else [])


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".seg.dcm", ".rtstruct.dcm"])
def test_a_mask_lands_on_the_open_scan_with_its_names(viewer, tmp_path, suffix):
    folder = builders.series(tmp_path / "ct", builders.slices(body()))
    scan, path = read_scan(folder), tmp_path / f"mask{suffix}"
    write_mask(
        Mask((scan.array > 100).astype(np.uint8), (Label(1, "block", "#ff0000"),)), scan, path
    )
    (image,) = viewer.open(folder, plugin=PLUGIN)
    (mask,) = viewer.open(path, plugin=PLUGIN)
    np.testing.assert_array_equal(mask.data, image.data > 100)
    np.testing.assert_allclose(mask.extent.world, image.extent.world)
    assert list(mask.features["name"]) == ["background", "block"]


def test_a_dicom_mask_brings_its_series(viewer, tmp_path):
    scan = read_scan(builders.series(tmp_path / "ct", builders.slices(body())))
    write_mask(Mask.of((scan.array > 100).astype(np.uint8)), scan, tmp_path / "m.seg.dcm")
    image, mask = viewer.open(tmp_path / "m.seg.dcm", plugin=PLUGIN)
    np.testing.assert_array_equal(mask.data, image.data > 100)


def test_a_damaged_file_is_one_sentence(viewer, tmp_path, notices):
    (tmp_path / "bad.nii.gz").write_bytes(b"not a scan")
    assert viewer.open(tmp_path / "bad.nii.gz", plugin=PLUGIN) == []
    (message,) = notices
    assert "bad.nii.gz" in message
    assert "\n" not in message


def test_a_folder_of_scans_becomes_a_worklist(model, window, tmp_path):
    viewer, dock = window
    viewer.open(study(tmp_path / "study", 3), plugin=PLUGIN)
    settle()
    assert dock.review.isVisible()
    assert len(dock.session.keeper.project.cases) == 3
    assert [layer.name for layer in viewer.layers] == ["scan0", "scan0 mask"]


def test_a_folder_of_one_scan_opens_it(viewer, tmp_path):
    (image,) = viewer.open(study(tmp_path / "study", 1), plugin=PLUGIN)
    assert image.name == "scan0"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Stands in for the sample CT's. It sends half, waits for `go_on`, then sends `rest`."""
    noise = np.random.default_rng(0).integers(0, 999, (20, 64, 96), np.int16)
    whole = builders.nifti(tmp_path / "ct.nii.gz", noise, builders.AXIAL).read_bytes()
    half = len(whole) // 2
    host = SimpleNamespace(rest=whole[half:], go_on=Event(), asked=0)
    host.go_on.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked += 1
            self.send_response_only(200)
            self.send_header("Content-Length", len(whole))
            self.end_headers()
            self.wfile.write(whole[:half])
            host.go_on.wait(20)
            self.wfile.write(host.rest)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, args=(0.01,)).start()
    host.close = lambda: (server.shutdown(), server.server_close())
    host.kept = lambda: [x.name for x in (tmp_path / "cache").rglob("*") if x.is_file()]
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(samples, "user_cache_path", lambda _name, **_: tmp_path / "cache")
    monkeypatch.setattr(samples, "CT_URL", f"http://127.0.0.1:{server.server_port}/ct.nii.gz")
    monkeypatch.setattr(samples, "CT_SHA256", hashlib.sha256(whole).hexdigest())
    yield host
    host.go_on.set()
    host.close()


def test_the_sample_ct_is_downloaded_once_with_progress(viewer, host):
    shown = []

    def watch(dialog):
        settle(lambda: dialog.busy.bar.value() > 0)
        shown.append(dialog.busy.bar.value())
        host.go_on.set()

    host.go_on.clear()
    on_dialog(Wait, watch)
    for _ in range(2):
        (image,) = viewer.open_sample(PLUGIN, "abdomen-ct")
        assert image.data.shape == (20, 64, 96)
    assert 0 < shown[0] <= 50
    assert (host.asked, host.kept()) == (1, ["sample CT.nii.gz"])


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        ("offline", "internet connection"),
        ("broken off", "internet connection"),
        ("altered", "checksum"),
        ("cancelled", "Cancelled"),
        ("unwritable", "Cannot save"),
    ],
)
def test_a_failed_download_is_one_sentence_and_leaves_nothing(viewer, host, tmp_path, mishap, said):
    host.rest = {"broken off": b"", "altered": host.rest[::-1]}.get(mishap, host.rest)
    if mishap == "offline":
        host.close()
    elif mishap == "unwritable":
        (tmp_path / "cache").touch()
    elif mishap == "cancelled":
        host.go_on.clear()
        on_dialog(Wait, lambda dialog: dialog.busy.cancel_button.click())
    with pytest.raises(InputError, match=said):
        viewer.open_sample(PLUGIN, "abdomen-ct")
    host.go_on.set()
    settle()
    assert (host.kept(), len(viewer.layers)) == ([], 0)


def test_the_sample_ct_has_the_published_checksum(shared):
    copy = shared / "data/scans/example_ct.nii.gz"
    assert hashlib.sha256(copy.read_bytes()).hexdigest() == samples.CT_SHA256
