import re
from pathlib import Path

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

from napari_transgunet.gui.tools.pointer import Gesture
from napari_transgunet.gui.tools.trail import Trail
from napari_transgunet.measuring.overlap import dice
from tests.gui.helpers import FLIPPED, body, on_disk, open_body, saved, segment, settle

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
SHIFT = Qt.KeyboardModifier.ShiftModifier


def on_canvas(viewer, image, row, column):
    world = np.array(image.data_to_world((0, row, column))[1:])
    offset = (world - viewer.scene.camera.center[-2:]) * viewer.scene.camera.zoom
    canvas = viewer.window._qt_viewer.canvas.native
    return canvas.rect().center() + QPoint(round(offset[1]), round(offset[0]))


def test_clicks_boxes_and_keys_on_a_scan_with_no_mask(model, window, tmp_path, qtbot):
    viewer, dock = window
    image, canvas = open_body(viewer, tmp_path, FLIPPED), viewer.window._qt_viewer.canvas.native
    qtbot.keyClick(canvas, Qt.Key.Key_Q)
    settle()
    layer, number = dock.session.case.mask.layer, viewer.dims.current_step[0]
    truth, at = image.data[number] > 100, lambda *index: on_canvas(viewer, image, *index)
    qtbot.mouseClick(canvas, LEFT, pos=at(16, 24))
    saved(dock.session.keeper)
    assert dice(layer.data[number] > 0, truth) > 0.85
    assert layer.data.sum() == layer.data[number].sum() == on_disk(dock.session.keeper.work).sum()
    clicked = layer.data.copy()
    qtbot.mouseClick(canvas, RIGHT, pos=at(16, 24))
    settle()
    assert not layer.data[number, 16, 24]
    qtbot.keyClick(canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    np.testing.assert_array_equal(layer.data, clicked)
    qtbot.mouseMove(canvas, at(15, 22))
    qtbot.wait(30)
    qtbot.keyClick(canvas, Qt.Key.Key_W)
    settle()
    assert not layer.data.any()

    centre = viewer.scene.camera.center
    qtbot.mousePress(canvas, LEFT, SHIFT, at(5, 8))
    for place in ((15, 20), (26, 40)):
        qtbot.wait(20)
        qtbot.mouseMove(canvas, at(*place))
    qtbot.wait(20)
    assert canvas.findChild(Trail).points[-1].toPoint() == at(26, 40)
    qtbot.mouseRelease(canvas, LEFT, SHIFT, at(26, 40))
    settle()
    assert dice(layer.data[number] > 0, truth) > 0.85
    assert viewer.scene.camera.center == centre

    boxed = layer.data.copy()
    for tab, is_spared in ((1, True), (2, False)):
        dock.tabs.setCurrentIndex(tab)
        qtbot.mouseClick(canvas, LEFT, pos=at(50, 70))
        settle()
        assert np.array_equal(layer.data, boxed) == is_spared
    qtbot.keyClick(canvas, Qt.Key.Key_2)
    settle()
    assert not dock.review.tools.click.button.isChecked()
    assert [x.name for x in viewer.layers] == ["body", "body mask"]


def test_the_manual_lists_every_key_of_the_dock(dock, viewer):
    page = (Path(__file__).parents[2] / "docs/walk-through.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| ((?:Shift\+)?[A-Z]) \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(map(str, viewer.keymap))


@pytest.fixture
def tools(dock, viewer, tmp_path):
    open_body(viewer, tmp_path, FLIPPED)
    segment(dock)
    dock.tabs.setCurrentIndex(2)
    return dock.review.tools


def test_a_click_spares_strokes_and_locked_labels_but_not_other_clicks(tools, dock):
    work, (number, _) = dock.session.keeper.work, dock.session.keeper.viewed()
    spot = np.argwhere(work.mask[number]).mean(0).astype(int)
    work.paint(np.array([[number, *(spot + 2)]]), np.ones(1, int))

    def click(positive):
        tools.click._pointer.made.emit(Gesture(np.array([[number, *spot]]), positive, False))
        settle()
        return bool(work.mask[number, *spot])

    assert not click(False)
    assert work.mask[number, *(spot + 2)]
    assert click(True)
    work.project.change_label(1, locked=True)
    assert click(False)
    assert "locked" in dock.review.problem.text()


def test_carrying_is_previewed_stops_at_accepted_slices_and_is_unreviewed(tools, dock, viewer):
    work, (number, _) = dock.session.keeper.work, dock.session.keeper.viewed()
    truth, alone = work.scan.array > 100, np.zeros_like(work.mask)
    alone[number] = truth[number]
    work.propose(alone)
    work.accept([number + 3])
    for choice in (tools.slices.drop_button, tools.slices.keep_button):
        tools.slices.carry.trigger()
        settle()
        assert viewer.layers["preview"].data.any()
        np.testing.assert_array_equal(work.mask, alone)
        choice.click()
        settle()
        assert "preview" not in viewer.layers
    assert dice(work.mask[: number + 3] > 0, truth[: number + 3]) > 0.85
    assert not work.mask[number + 3 :].any()
    assert not work.edited.any()
    work.undo()
    np.testing.assert_array_equal(work.mask, alone)


def test_filling_goes_between_the_slices_that_a_person_drew(tools, dock):
    work = dock.session.keeper.work
    truth, drawn = work.scan.array > 100, np.zeros_like(work.mask)
    work.propose(drawn)
    drawn[[2, 6]] = truth[[2, 6]]
    work.edit(drawn)
    tools.slices.fill.trigger()
    settle()
    tools.slices.keep_button.click()
    settle()
    assert np.flatnonzero(work.mask.any((1, 2))).tolist() == [2, 3, 4, 5, 6]
    assert dice(work.mask[2:7] > 0, truth[2:7]) > 0.9


def test_a_clean_up_spares_accepted_slices_and_does_not_hinder_carrying(tools, dock, answers):
    work, (number, _) = dock.session.keeper.work, dock.session.keeper.viewed()
    work.accept([number + 2])
    before = work.mask.copy()
    answers.append("2")
    tools.clean.entries["Grow\N{HORIZONTAL ELLIPSIS}"].trigger()
    settle()
    assert np.flatnonzero((work.mask == before).all((1, 2))).tolist() == [number + 2]
    assert work.known()[number + 2]
    tools.slices.carry.trigger()
    settle()
    dock.review.slices.accept_button.click()
    assert "Keep or drop" in dock.review.problem.text()
    tools.slices.keep_button.click()
    settle()
    assert dice(work.mask[number - 1] > 0, before[number - 1] > 0) > 0.9


def test_clean_up_and_the_limit_on_painting(tools, dock, viewer, answers):
    layer, number = dock.session.case.mask.layer, viewer.dims.current_step[0]
    before = layer.data.copy()
    answers += ["x", "2,5"]
    tools.clean.alone.trigger()
    for _ in range(2):
        tools.clean.entries["Grow\N{HORIZONTAL ELLIPSIS}"].trigger()
        settle()
    assert np.flatnonzero((layer.data != before).any((1, 2))).tolist() == [number]
    layer.undo()
    tools.clean.limited.trigger()
    tools.clean.low.setValue(100), tools.clean.high.setValue(300)
    layer.brush_size = 200
    layer.paint((number, 30, 40), 2)
    np.testing.assert_array_equal(layer.data[number] == 2, body()[::-1][number] > 100)
    assert not dock.session.keeper.work.edited[dock.session.case.scan.array < 100].any()
