import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_transgunet.gui.segment.picker import NO_MODEL
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from tests import tiny
from tests.gui.helpers import saved, settle

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def accepted(window, tmp_path, monkeypatch, qtbot):
    """A new task: five pictures, of which two are drawn and accepted. No encoder is at hand."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    _, dock = window
    tiny.disc_folder(tmp_path, range(5))
    picker = dock.segment.picker
    picker.menu.setCurrentIndex(picker.menu.findData(NO_MODEL))
    picker.menu.activated.emit(0)
    dock.review.intake.add(tmp_path / "images")
    for seed in range(2):
        settle()
        dock.session.case.mask.layer.data = tiny.disc(seed)[1]
        dock.review.next_button.click()
    saved(dock.session.keeper)
    dock.tabs.setCurrentIndex(3)
    assert dock.train.accepted.text() == "Accepted: 2 cases."
    return dock


def fine_tune(train, qtbot, steps):
    qtbot.mouseClick(train.button, LEFT)
    settle(lambda: len(train.curve.losses) >= steps or train.button.isEnabled())
    assert " left" in train.status.text(), train.problem.text()
    qtbot.mouseClick(train.stop_button, LEFT)
    settle(train.button.isEnabled)


def test_the_whole_loop(accepted, qtbot, answers, tmp_path):
    train, review, project = accepted.train, accepted.review, accepted.session.keeper.project
    fine_tune(train, qtbot, steps=60)
    assert train.status.text() == "Version 1 is now in use."
    assert "starts from abdomen" in train.notes.text()
    first = versions.current(project)
    assert accepted.segment.picker.key == first

    qtbot.mouseClick(train.again_button, LEFT)
    saved(accepted.session.keeper)
    assert [case.state for case in project.cases] == ["accepted"] * 2 + ["segmented"] * 3
    assert [label.name for label in project.labels] == ["label 1"]
    assert np.mean(accepted.session.keeper.work.mask == tiny.disc(2)[1]) > 0.9
    review.next_button.click()
    saved(accepted.session.keeper)

    accepted.tabs.setCurrentIndex(3)
    fine_tune(train, qtbot, steps=1)
    assert "too few cases" in train.history.outcome.summary.text()
    assert versions.current(project) == first
    train.history.use_button.click()
    assert versions.current(project) == str(versions.folder_of(project, 2))
    answers.append(tmp_path / "colleague")
    train.history.copy_button.click()
    assert read_card(tmp_path / "colleague").lineage.cases == 3
    train.history.back_button.click()
    assert versions.current(project) == accepted.segment.picker.key == first


def test_a_killed_run_is_explained_and_changes_nothing(accepted):
    train, project = accepted.train, accepted.session.keeper.project
    stored = (project.folder / "project.json").read_bytes()
    train.button.click()
    settle(lambda: train.trainer and train.trainer.process.processId())
    train.trainer.process.kill()
    settle(train.button.isEnabled)
    assert "memory" in train.problem.text()
    assert not versions.listed(project)
    assert (project.folder / "project.json").read_bytes() == stored
