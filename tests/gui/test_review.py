import gc
import json
import weakref

import nibabel as nib
import numpy as np
import pytest
from napari.utils.key_bindings import coerce_keybinding
from napari.utils.shortcuts import default_shortcuts
from qtpy.QtCore import QPoint, Qt, QTimer
from qtpy.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollArea,
    QTableView,
)

from napari_transgunet import read_scan
from napari_transgunet.gui.explain import doubts
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.review import label_table, original, slices, tab
from napari_transgunet.gui.tools import cleaning, clicking, through
from napari_transgunet.projects.exporting import EXPORTS
from napari_transgunet.scans.blanking import Blank
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.writing import write_mask
from tests.gui.helpers import AS_IS, FLIPPED, body, open_body, saved, segment, settle, study
from tests.scans import builders

LEFT, CTRL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def review(dock, tmp_path):
    dock.tabs.setCurrentIndex(2)
    dock.review.intake.add(study(tmp_path / "scans", 3))
    saved(dock.session.keeper)
    return dock.review


def states(review):
    review.worklist.refresh()
    model = review.worklist.model
    return [model.index(row, 1).data() for row in range(model.rowCount())]


def drag(qtbot, widget, start, stop):
    qtbot.mousePress(widget, LEFT, pos=start)
    for share in (0.5, 1):
        qtbot.wait(15)
        qtbot.mouseMove(widget, start + (stop - start) * share)
    qtbot.wait(15)
    qtbot.mouseRelease(widget, LEFT, pos=stop)


def test_five_cases_with_mouse_and_keys(model, window, tmp_path, qtbot, answers):
    viewer, dock = window
    review, canvas = dock.review, viewer.window._qt_viewer.canvas.native
    dock.tabs.setCurrentIndex(2)
    answers += [study(tmp_path / "scans"), tmp_path / "masks", tmp_path / "set"]
    qtbot.mouseClick(review.intake.add_button, LEFT)
    settle()
    qtbot.keyClick(canvas, Qt.Key.Key_2)
    expected = {}
    for number in range(5):
        name = f"scan{number}"
        assert [layer.name for layer in viewer.layers] == [name, f"{name} mask"]
        image, layer = viewer.layers
        assert states(review)[number:][:2] == ["segmented"] * min(2, 5 - number)
        middle = canvas.rect().center()
        drag(qtbot, canvas, middle + QPoint(60, 90), middle + QPoint(160, 100))
        once = layer.data.copy()
        assert (once != (image.data > 100)).any()
        qtbot.mouseClick(canvas, LEFT, pos=middle + QPoint(200, -100))
        twice = layer.data.copy()
        qtbot.keyClick(canvas, Qt.Key.Key_Z, CTRL)
        np.testing.assert_array_equal(layer.data, once)
        qtbot.keyClick(canvas, Qt.Key.Key_Z, CTRL | Qt.KeyboardModifier.ShiftModifier)
        np.testing.assert_array_equal(layer.data, twice)
        assert (once != twice).any()
        expected[name] = dock.session.case.grid.on_scan(twice)
        for key in [Qt.Key.Key_Left] * 5 + [Qt.Key.Key_Right] * 9:
            qtbot.keyClick(canvas, key)
        settle(lambda: not review.flow.has_just_moved)
        qtbot.keyClick(canvas, Qt.Key.Key_G)
        saved(dock.session.keeper)
    assert states(review) == ["accepted"] * 5
    assert "No other case" in review.status.text()
    (page,) = [page for page in dock.findChildren(QScrollArea) if page.isVisible()]
    assert page.widget().size() == page.viewport().size()
    for kind in (None, "training"):
        review.exports.entries[kind].trigger()
        settle()
    for name, ids in expected.items():
        mask, scan = (nib.load(tmp_path / x / f"{name}.nii.gz") for x in ("masks", "scans"))
        np.testing.assert_array_equal(mask.affine, scan.affine)
        np.testing.assert_array_equal(np.asarray(mask.dataobj).T, ids)
    records = json.loads((tmp_path / "masks/provenance.json").read_text()).values()
    assert [(x["state"], x["models"][0]["name"]) for x in records] == [("accepted", "tiny")] * 5
    written = [path.name for path in (tmp_path / "set/masks").iterdir()]
    assert len(written) == 5
    assert "scan" not in "".join(written)


@pytest.mark.parametrize("order", [AS_IS, FLIPPED], ids=["as is", "flipped"])
def test_an_area_that_is_dragged_over_is_blanked(model, window, tmp_path, qtbot, order):
    viewer, dock = window
    dock.tabs.setCurrentIndex(2)
    image = open_body(viewer, tmp_path, order)
    segment(dock)
    canvas, blanks = viewer.window._qt_viewer.canvas.native, dock.review.blanks
    dock.session.keeper.work.accept()
    blanks.here.trigger()
    drag(qtbot, canvas, QPoint(2, 2), canvas.rect().center())
    red = viewer.layers["blanked"].data
    assert red[:, :31, :47].all()
    assert not red[:, 34:].any()
    assert not red[:, :, 50:].any()
    blanks.done_button.click()
    dock.review.exports.export(tmp_path / "set", "training")
    settle()
    (path,) = (tmp_path / "set/images").iterdir()
    exported = read_scan(path)
    shown = Grid.radiological(exported).view.apply(exported.array)
    np.testing.assert_array_equal(shown[red == 0], image.data[red == 0])
    assert shown.max() <= 10 < image.data.max()
    del viewer.layers["body mask"]
    assert len(dock.explain.blanks()) == 1


def test_no_key_is_one_of_naparis():
    taken = {str(key) for keys in default_shortcuts.values() for key in keys}
    keys = [x.KEY for x in (tab, slices, original, cleaning, clicking, through, doubts)]
    assert len({str(coerce_keybinding(x)) for x in (*keys, tab.SKIP_KEY)} - taken) == 8


def test_unseen_slices_are_asked_about_and_old_cases_are_let_go(review, dock, viewer, answers):
    answers += [None, "Accept anyway"]
    first = weakref.ref(dock.session.keeper.work.state)
    for expected in ("segmented", "accepted"):
        review.next_button.click()
        saved(dock.session.keeper)
        assert states(review)[0] == expected
    assert "9 slices have never" in answers.asked[0]
    assert [layer.name for layer in viewer.layers] == ["scan1", "scan1 mask"]
    assert dock.session.case.result is not None
    gc.collect()
    assert first() is None


def test_a_case_cannot_be_accepted_while_its_mask_is_on_its_way(review, dock, model):
    keeper, ids = dock.session.keeper, review.worklist.model.ids
    model.engine.hold_after(0)
    review.open(keeper.project, ids[2])
    settle(lambda: keeper.work.id == ids[2])
    review.accept_and_next()
    assert len(keeper.work.unseen) == 10
    model.engine.open()
    saved(keeper)
    assert states(review)[2] == "segmented"
    assert dock.session.case.mask.layer.data.any()


def test_slices_ranges_and_labels_are_accepted_and_taken_back(review, dock, viewer, qtbot, answers):
    panel, work = review.slices, dock.session.keeper.work
    work.project.add_label("cyst")
    viewer.dims.set_current_step(0, 1)
    panel.accept_and_step()
    settle()
    assert np.flatnonzero(work.known()).tolist() == [8]  # the viewer runs against the file
    assert viewer.dims.current_step[0] == 2
    panel.strip.dragged.emit(5, 7)
    panel.labels.setCurrentIndex(2)
    answers.append("Accept anyway")
    panel.accept_button.click()
    settle()
    assert np.flatnonzero(work.known([2])).tolist() == [2, 3, 4, 8]
    panel.labels.setCurrentIndex(0)
    panel.refresh()
    assert panel.strip.states.tolist() == [0, 3, 1, 0, 1, 2, 2, 2, 0, 0]
    panel.scope.setCurrentIndex(slices.CASE)
    panel.back_button.click()
    settle()
    assert not work.known([0, 1, 2]).any()


def test_labels_are_measured_renamed_hidden_and_found(review, dock, viewer):
    labels, mask = review.labels, dock.session.case.mask
    table = labels.model
    assert table.index(0, label_table.SIZE).data() == f"{16 * 24 * 10 * 0.75 / 1000:.1f}"
    assert table.index(0, label_table.MEAN).data() == "200"
    labels.add_button.click()
    labels.table.reset()
    table.setData(table.index(1, label_table.NAME), "<b>cyst</b>")
    assert "&lt;b&gt;cyst" in table.index(1, 0).data(Qt.ItemDataRole.ToolTipRole)
    mask.layer.paint((8, 50, 70), mask.layer.selected_label)
    settle(lambda: 2 in table.sizes)
    labels.jump_button.click()
    assert mask.layer.data[viewer.dims.current_step] == 2
    table.setData(table.index(1, label_table.SHOWN), Qt.CheckState.Unchecked.value)
    assert mask.layer.get_color(2)[3] == 0
    table.setData(table.index(1, label_table.NAME), "label 1")
    assert "taken" in review.problem.text()


def test_the_original_is_shown_and_gone_back_to(review, dock, viewer):
    layer = dock.session.case.mask.layer
    drawn = layer.data.copy()
    for number in (4, 5):
        layer.paint((number, 15, 20), 0)
    review.original.compare.trigger()
    np.testing.assert_array_equal(viewer.layers["original"].data, drawn)
    assert viewer.layers.selection.active is layer
    for action, left in ((review.original.this_slice, [5]), (review.original.whole, [])):
        action.trigger()
        settle()
        assert np.flatnonzero((layer.data != drawn).any((1, 2))).tolist() == left


def test_flag_note_segment_all_and_sorting(review, dock, qtbot):
    worklist = review.worklist
    assert states(review) == ["segmented", "segmented", "new"]
    review.intake.segment_button.click()
    settle()
    review.skip()
    settle()
    qtbot.keyClicks(worklist.note, "motion")
    worklist.flag.click()
    worklist.order.setCurrentIndex(1)
    worklist.arrange()
    assert [worklist.model.index(0, n).data() for n in range(3)] == ["scan1", "flagged", "motion"]
    assert states(review)[1:] == ["segmented"] * 2


def test_moved_scans_are_relinked_and_masks_imported(review, dock, tmp_path):
    keeper, ids = dock.session.keeper, review.worklist.model.ids
    moved = (tmp_path / "scans").rename(tmp_path / "moved")
    review.open(keeper.project, ids[2])
    settle()
    assert "relink" in review.problem.text()
    review.intake.relink(moved)
    settle()
    scan = read_scan(moved / "scan2.nii.gz")
    drawn = (scan.array < 100).astype(np.uint8)
    write_mask(Mask.of(drawn), scan, tmp_path / "masks/scan2_mask.nii.gz")
    review.intake.import_masks(tmp_path / "masks")
    settle()
    review.open(keeper.project, ids[2])
    settle()
    np.testing.assert_array_equal(keeper.work.mask, drawn)


def test_a_project_asks_before_it_takes_other_labels(dock, viewer, tmp_path, answers, notices):
    dock.project.open(tmp_path / "study", create=True)
    dock.session.keeper.project.add_label("cyst")
    open_body(viewer, tmp_path)
    settle()
    assert dock.segment.picker.card is None
    dock.segment.picker.select("tiny")
    answers += [None, "Add to the project"]
    assert segment(dock) is None
    assert [label.name for label in segment(dock).labels] == ["cyst", "label 1"]
    assert dock.project.button.text() == "Project: study"


@pytest.mark.parametrize("kind", EXPORTS)
def test_every_export_of_the_scan_in_view(dock, viewer, tmp_path, kind):
    slices = builders.slices(body()[: 1 if kind == "png" else 3])
    viewer.open(builders.series(tmp_path / "ct", slices), plugin="napari-transgunet")
    segment(dock)
    if kind in ("training", "nnunet"):
        dock.session.keeper.work.accept()
    dock.review.exports.export(tmp_path / "out", kind)
    settle()
    assert (dock.review.tasks.status.text(), dock.review.tasks.problem.text()) == (
        f"Exported to {tmp_path / 'out'}.",
        "",
    )
    assert any((tmp_path / "out").iterdir())


def test_every_control_has_a_tooltip(review, dock):
    for kind in (QAbstractButton, QComboBox, QLineEdit, QTableView):
        controls = [*review.findChildren(kind), *dock.project.findChildren(kind)]
        assert [x for x in controls if x.isVisible() and not x.toolTip()] == []


def test_several_series_are_chosen_from_the_worklist_and_listed_once(dock, tmp_path):
    def pick():
        dialog = QApplication.activeModalWidget()
        dialog.list.selectAll()
        dialog.accept()

    for number in (1, 2):
        slices = builders.slices(body()[:3] + number, SeriesInstanceUID=f"1.2.3.{number}")
        builders.series(tmp_path / "study", slices, f"S{number}_{{}}")
    keeper, timer = dock.session.keeper, QTimer(interval=10)
    timer.timeout.connect(lambda: QApplication.activeModalWidget() and pick())
    timer.start()
    dock.review.intake.add(tmp_path / "study")
    settle()
    dock.session.case.mask.layer.paint((1, 40, 40), 2)
    first = keeper.work
    dock.review.skip()
    settle()
    assert [work.scan.array.min() for work in (first, keeper.work)] == [11, 12]
    dock.review.intake.add(tmp_path / "study")
    settle()
    dock.review.open(keeper.project, keeper.project.cases[-1].id)
    settle()
    timer.stop()
    assert keeper.work is first
    assert len(keeper.project.cases) == 2


def test_an_area_is_blanked_for_every_mask_of_its_scan(dock, viewer, tmp_path):
    open_body(viewer, tmp_path)
    first = segment(dock).works[()]
    first.accept()
    first.project.set_blanks([Blank.around([(0, 0, 0), (0, 30, 50)], (10, 64, 96), 0)], first.id)
    viewer._new_labels()
    viewer.layers[-1].paint((5, 40, 40), 1)
    dock.session.keeper.work.accept()
    dock.review.exports.export(tmp_path / "set", "training")
    settle()
    assert [read_scan(path).array.max() for path in (tmp_path / "set/images").iterdir()] == [10] * 2
    dock.review.blanks.clear(for_all=False)
    assert first.project.blanks_for(first.id) == ()
