"""A volume and a picture, each with its own model, in one window."""

import pytest
from qtpy.QtWidgets import QApplication

from napari_transgunet import InputError
from napari_transgunet.gui.reader import open_path
from napari_transgunet.models import loading
from napari_transgunet.scans.labels import Label
from tests import tiny
from tests.gui.helpers import body, open_body, segment, settle


@pytest.fixture
def model(model, monkeypatch):
    other = tiny.thresholder()
    labels = (Label(1, "polyp", "#00ff00"),)
    other.card = other.card.model_copy(update={"name": "other", "labels": labels})
    models = {"tiny": model, "other": other}
    monkeypatch.setattr(loading, "starter_cards", lambda: {k: x.card for k, x in models.items()})
    monkeypatch.setattr(loading, "load_model", lambda key, announce: models[key])
    return model


def segment_with(dock, key):
    dock.segment.picker.select(key)
    return segment(dock)


def label_names(dock):
    return [[label.name for label in x.labels] for x in dock.session.keeper.desk.held]


def test_going_to_and_fro_between_a_volume_and_a_picture(dock, viewer, tmp_path):
    open_body(viewer, tmp_path)
    volume = segment_with(dock, "tiny")
    tiny.save_picture(tmp_path / "still.png", body()[0].astype("u1"))
    open_path(dock.session, tmp_path / "still.png")
    picture = segment_with(dock, "other")
    for mask, bars in ((volume, 10), (picture, 0)) * 2:
        viewer.layers.selection.active = mask.layer
        settle()
        assert len(dock.explain.doubts.bars.values) == bars
    assert label_names(dock) == [["label 1"], ["polyp"]]


def test_a_try_with_the_wrong_model_is_replaced(dock, viewer, tmp_path):
    open_body(viewer, tmp_path)
    segment_with(dock, "tiny")
    mask = segment_with(dock, "other")
    assert list(viewer.layers[1:]) == [mask.layer]
    assert (mask.array == 1).sum() == (body() > 100).sum()
    assert label_names(dock) == [["label 1"], ["polyp"]]


def test_a_try_that_is_corrected_during_the_next_run_stays(dock, viewer, tmp_path):
    open_body(viewer, tmp_path)
    first = segment_with(dock, "tiny")
    dock.segment.picker.select("other")
    dock.segment.button.click()
    while not dock.segment.run._is_taking:
        QApplication.processEvents()
    first.layer.paint((5, 40, 40), 1)
    settle()
    assert [mask.layer for mask in dock.session.case.masks] == list(viewer.layers[1:])
    assert dock.session.case.masks[0] is first
    assert first.works[()].id in first.project


def test_a_default_project_asks_before_it_takes_another_models_labels(
    dock, viewer, tmp_path, answers, notices
):
    open_body(viewer, tmp_path)
    mask = segment_with(dock, "tiny")
    mask.layer.paint((5, 40, 40), 1)
    before = mask.array.copy()
    answers.append(None)
    assert (segment_with(dock, "other").array == before).all()
    assert "polyp" in answers.asked[0]
    assert label_names(dock) == [["label 1"]]


def test_a_model_folder_that_has_gone_is_one_sentence(dock, viewer, tmp_path, monkeypatch, notices):
    def gone(*_values, **_options):
        raise InputError("There is no such model; choose another.")

    for name in ("needs_download", "load_model"):
        monkeypatch.setattr(loading, name, gone)
    open_body(viewer, tmp_path)
    assert segment_with(dock, "other") is None
    assert notices == ["There is no such model; choose another."]
