"""In a real window, with the real model."""

import subprocess
import sys

import numpy as np
import pytest
from napari.utils.notifications import show_warning
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QApplication, QScrollArea

from napari_transgunet import read_scan
from tests import tiny
from tests.gui.helpers import PLUGIN, letters, open_body, segment, settle
from tests.scans import builders


def test_the_sample_gets_its_organs_on_their_sides(abdomen, window, qtbot):
    viewer, dock = window
    (image,) = viewer.open_sample(PLUGIN, "abdomen")
    qtbot.mouseClick(dock.segment.button, Qt.MouseButton.LeftButton)
    settle()

    mask = viewer.layers["sample mask"]
    ids = dict(zip(mask.features["name"], mask.features["index"], strict=True))
    middle = image.extent.world[:, 1].mean()
    assert letters(viewer) == "APRL"
    assert viewer.canvas.overlays.scale_bar.visible
    for name, side in {"liver": -1, "right kidney": -1, "left kidney": 1, "spleen": 1}.items():
        pixels = np.argwhere(mask.data == ids[name])
        assert len(pixels) > 1000, name
        assert np.sign(mask.data_to_world(pixels.mean(0))[1] - middle) == side, name


def test_every_view_fits_the_dock_and_a_click_pins_the_patch_under_it(abdomen, window, qtbot):
    viewer, dock = window
    (image,) = viewer.open_sample(PLUGIN, "abdomen")
    segment(dock)
    assert dock.width() <= 380
    for view in ("attention", "channels", "neighbours"):
        dock.tabs.setCurrentIndex(1)
        dock.explain.choose(view)
        settle()
        for page in dock.findChildren(QScrollArea):
            assert not page.isVisible() or page.widget().width() <= page.viewport().width()

    canvas = viewer.window._qt_viewer.canvas.native
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center() - QPoint(90, 0))
    (pin,) = dock.explain.explorer.pins
    camera = viewer.scene.camera
    clicked = image.world_to_data(np.subtract(camera.center[1:], (0, 90 / camera.zoom)))
    assert (np.abs(pin.centre - clicked) <= np.ptp(pin.corners, axis=0) / 2 + 1).all()


def test_a_stroke_made_during_a_run_is_kept_and_so_is_the_brush(model, window, tmp_path, qtbot):
    viewer, dock = window
    open_body(viewer, tmp_path)
    layer = segment(dock).layer
    before = layer.data.copy()
    layer.mode, layer.selected_label = "paint", 2
    model.engine.hold_after(1)
    dock.segment.button.click()
    settle(lambda: len(viewer.layers) == 3)
    qtbot.mouseClick(viewer.window._qt_viewer.canvas.native, Qt.MouseButton.LeftButton)
    painted = layer.data == 2
    model.engine.open()
    settle()
    assert painted.any()
    np.testing.assert_array_equal(layer.data, np.where(painted, 2, before))
    assert (viewer.layers.selection.active, layer.mode) == (layer, "paint")


@pytest.mark.parametrize("closed", ["dock", "window"])
def test_closing_in_the_middle_of_a_run_leaves_nothing_behind(model, window, tmp_path, closed):
    viewer, dock = window
    open_body(viewer, tmp_path)
    settle()
    model.engine.hold_after(1)
    dock.segment.button.click()
    settle(lambda: len(viewer.layers) == 2)
    if closed == "dock":
        viewer.window.remove_dock_widget(dock)
    else:
        viewer.close()
    model.engine.open()
    settle()
    assert [layer.name for layer in viewer.layers] == ["body"] * (closed == "dock")


def test_opening_the_dock_imports_no_runtime_and_readies_the_units():
    script = """
import sys
import numpy, pint
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_transgunet.gui.dock import Dock
app = QApplication([])
dock = Dock(viewer := ViewerModel())
print(sorted({"torch", "openvino"} & set(sys.modules)))
while isinstance(pint.get_application_registry().get(), pint.LazyRegistry):
    app.processEvents()
print(viewer.add_image(numpy.eye(5), units="mm").units[0] == pint.Unit("millimeter"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.split() == [b"[]", b"True"], done.stderr


def test_a_polygon_clicked_in_a_coronal_view_is_exported_there(model, window, tmp_path, qtbot):
    viewer, dock = window
    path = builders.nifti(tmp_path / "a.nii", np.zeros((9, 9, 9), "i2"), np.diag([0.7] * 3 + [1]))
    viewer.open(path, plugin=PLUGIN)
    layer, canvas = segment(dock).layer, viewer.window._qt_viewer.canvas.native
    viewer.dims.order = (1, 0, 2)
    viewer.reset_view()
    layer.mode = "polygon"
    for number in range(9):
        viewer.dims.set_current_step(1, number)
        layer.selected_label = number + 1
        for corner in ((-90, -90), (90, -90), (90, 90), (-90, 90)):
            place = canvas.rect().center() + QPoint(*corner)
            qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=place)
        qtbot.keyClick(canvas, Qt.Key.Key_Return)
    dock.review.exports.export(tmp_path / "out", None)
    settle()
    exported = read_scan(tmp_path / "out/a.nii.gz").array
    assert dock.session.case.grid.view.apply(exported)[4, :, 4].tolist() == [*range(1, 10)]


def test_removing_layers_under_a_notification_does_not_crash(model, window, tmp_path, qtbot):
    viewer, dock = window
    viewer.open_sample(PLUGIN, "abdomen")
    segment(dock)
    canvas, contexts = viewer.window._qt_viewer.canvas._scene_canvas, []
    flush = canvas.context.flush_commands
    canvas.context.flush_commands = lambda *event: (
        contexts.append(QOpenGLContext.currentContext()),
        flush(*event),
    )
    show_warning("A notification")
    QApplication.processEvents()
    tiny.save_picture(tmp_path / "disc.png", tiny.disc(0)[0])
    viewer.open(tmp_path / "disc.png", plugin=PLUGIN)
    settle()
    assert [layer.name for layer in viewer.layers] == ["disc"]
    assert set(contexts) == {canvas.native.context()}
