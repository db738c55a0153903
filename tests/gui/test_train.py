import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_transgunet.gui.reader import DOCK, PLUGIN
from napari_transgunet.gui.segment.picker import NO_MODEL
from napari_transgunet.models.folder import read_card
from napari_transgunet.projects import versions
from tests import tiny
from tests.gui.helpers import saved, settle

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def accepted(window, tmp_path, monkeypatch, notices):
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


def learn(train, qtbot, steps):
    qtbot.mouseClick(train.button, LEFT)
    settle(lambda: not train.run or len(train.run.steps) >= steps)
    assert " left" in train.progress.status.text(), train.problem.text()


def stop(train, qtbot):
    qtbot.mouseClick(train.progress.stop_button, LEFT)
    settle(train.button.isEnabled)


def test_the_whole_loop(accepted, window, qtbot, answers, notices, tmp_path):
    viewer, project = window[0], accepted.session.keeper.project
    learn(accepted.train, qtbot, steps=60)
    viewer.window.remove_dock_widget(accepted)
    _, accepted = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    train, review = accepted.train, accepted.review
    accepted.tabs.setCurrentIndex(3)
    settle()
    assert len(train.progress.curve.losses) >= 60
    stop(train, qtbot)
    assert notices == ["Fine-tuning is done; see the Train tab."]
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
    learn(train, qtbot, steps=1)
    stop(train, qtbot)
    assert "too few cases" in train.history.outcome.summary.text()
    assert versions.current(project) == first
    train.history.use_button.click()
    assert train.status.text() == "Scans are now segmented with version 2."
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
    settle(lambda: train.run.trainer and train.run.trainer.process.processId())
    train.run.trainer.process.kill()
    settle(train.button.isEnabled)
    assert "memory" in train.problem.text()
    assert not versions.listed(project)
    assert (project.folder / "project.json").read_bytes() == stored


def test_closing_the_window_would_ask_and_closing_the_project_says_so(accepted, window, notices):
    train, tasks = accepted.train, window[0].window._task_status_manager
    train.button.click()
    settle(lambda: train.run.trainer and train.run.trainer.process.processId())
    trainer = train.run.trainer
    assert "Closing ends it" in tasks.get_status()[0]
    accepted.project.open(None)
    assert (train.run, trainer.process.processId(), tasks.get_status()) == (None, 0, [])
    assert "ended fine-tuning" in notices[-1]


def test_a_project_saved_elsewhere_meanwhile_gets_the_version(accepted, qtbot, answers, tmp_path):
    train, keeper = accepted.train, accepted.session.keeper
    learn(train, qtbot, steps=1)
    answers.append(tmp_path / "elsewhere")
    keeper.guard.save_elsewhere()
    stop(train, qtbot)
    assert train.status.text() == "Version 1 is now in use."
    assert versions.current(keeper.project) == str(tmp_path / "elsewhere" / "models" / "1")
