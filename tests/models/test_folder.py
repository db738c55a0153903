import json
import shutil

import pytest

from napari_transgunet import InputError, load_model
from napari_transgunet.models.folder import STARTERS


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
