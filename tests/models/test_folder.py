import json
import shutil

import pytest

from napari_transgunet import InputError, load_model
from napari_transgunet.models import hub
from napari_transgunet.models.loading import STARTERS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTERS / "abdomen", tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("card.json", None, "no readable card.json"),
        ("card.json", b"{", "not JSON"),
        ("card.json", b"[]", "damaged"),
        ("weights.safetensors", None, "cannot be read"),
        ("weights.safetensors", b"cut short", "checksum"),
    ],
)
def test_damaged_files_are_named(folder, name, content, message):
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "newer format"),
        ({"labels": []}, "labels"),
        ({"labels": [{"id": 1, "name": "a", "colour": "red"}]}, "rrggbb"),
        ({"labels": [{"id": 1, "name": "a", "colour": "#ff0000"}]}, "does not fit"),
        ({"preprocessing": {"size": [10**6, 64]}}, "preprocessing.size"),
        ({"network": {"kind": "transgunet", "encoder": "hf-hub:a/b"}}, "encoder"),
        ({"hub_encoder": {"repository": "../x", "sha256": "0" * 64}}, "repository"),
    ],
)
def test_a_wrong_card_is_named(folder, changes, message):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | changes))
    with pytest.raises(InputError, match=message):
        load_model(folder)


def test_an_unknown_name_lists_the_starters():
    with pytest.raises(InputError, match="abdomen"):
        load_model("brain")


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    def refuse(*arguments):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    return tmp_path


def test_a_download_is_announced_and_its_failure_explained(offline):
    said = []
    with pytest.raises(InputError, match="connect to the internet"):
        hub.fetch("timm/x", said.append)
    assert "timm/x" in said[0]


def test_a_cached_encoder_is_checked_without_the_hub(offline):
    path = offline / "models--timm--x/snapshots/main/model.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"weights")
    encoder = hub.HubEncoder(repository="timm/x", sha256=hub.checksum(path))
    assert encoder.verified(pytest.fail) == path
    path.write_bytes(b"changed")
    with pytest.raises(InputError, match="checksum"):
        encoder.verified(pytest.fail)
