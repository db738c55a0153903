import json

import pytest

from napari_transgunet import InputError
from napari_transgunet.scans.truth import described_names, names_for_masks


def describe(folder, **fields):
    (folder / "dataset.json").write_text(json.dumps(fields))
    return folder / "labelsTr"


def test_the_users_own_names_come_before_nnu_nets(tmp_path):
    assert names_for_masks(describe(tmp_path, name="no labels")) == {}
    masks = describe(tmp_path, labels={"background": 0, "theirs": 1})
    assert names_for_masks(masks) == {1: "theirs"}
    (tmp_path / "labels.json").write_text('{"1": "mine"}')
    assert names_for_masks(masks) == {1: "mine"}


def test_regions_are_scored_by_id_and_not_learned_from(tmp_path):
    masks = describe(tmp_path, labels={"whole": [1, 2], "core": [2]})
    assert names_for_masks(masks) == {1: "label 1", 2: "core"}
    with pytest.raises(InputError, match="regions"):
        described_names(masks, to_learn=True)
