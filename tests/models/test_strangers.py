"""A model from someone else runs no code, writes nothing and asks for no unbounded memory."""

import copy
import hashlib
import json
import os
import pickle
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save

from napari_transgunet import InputError, load_model
from napari_transgunet.models.folder import (
    STARTERS,
    read_card,
    read_familiar,
    read_network,
    save_model,
)
from napari_transgunet.models.model import Model
from napari_transgunet.networks import TransGUNetConfig, build_network
from napari_transgunet.networks.adapters import merged, restore_adapters
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny

CARD = json.loads((STARTERS / "abdomen" / "card.json").read_text(encoding="utf-8"))
WEIGHTS = load_file(STARTERS / "abdomen" / "weights.safetensors")
SCAN = Scan(np.stack([tiny.disc(seed)[0] for seed in range(2)]), Geometry.unplaced((2, 48, 64)))
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 7, 255, 10**12, 10**400, "../x", "/x", "", "\0"])
    | st.floats()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def places(node, path=()):
    yield from [path] * bool(path)
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(2, len(node))):
            yield from places(node[key], (*path, key))


def changed(path, value):
    card = copy.deepcopy(CARD)
    reduce(getitem, path[:-1], card)[path[-1]] = value
    return card


def write(folder, card=CARD, weights=None):
    if weights is not None:
        card = card | {"weights_sha256": hashlib.sha256(weights).hexdigest()}
        (folder / "weights.safetensors").write_bytes(weights)
    (folder / "card.json").write_text(json.dumps(card), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@settings(max_examples=400)
@given(st.sampled_from(list(places(CARD))), VALUES)
def test_any_card_is_refused_or_segments(scratch, path, value):
    with suppress(InputError):
        card = read_card(write(scratch, changed(path, value)))
        five = tiny.Thresholder()
        five.run = lambda batch, names: {"logits": batch[:, [0] * 5] * np.arange(5)[:, None, None]}
        if len(card.labels) == 4:
            labels = Model(card, five).segment(SCAN).labels
            assert set(np.unique(labels)) <= {0, *(label.id for label in card.labels)}


@settings(max_examples=12)
@given(
    st.sampled_from([name for name in WEIGHTS if "familiar" in name or "heads.3" in name]),
    st.sampled_from([(), (0,), (3, 3), (10**9, 0), None]),
    st.sampled_from([torch.float32, torch.bfloat16, torch.int8]),
)
def test_any_wrong_tensor_is_refused(scratch, name, shape, dtype):
    tensors = {key: value for key, value in WEIGHTS.items() if key != name}
    tensors |= {} if shape is None else {name: torch.zeros(shape, dtype=dtype)}
    card = read_card(write(scratch, weights=save(tensors)))
    with pytest.raises(InputError, match="damaged"):  # noqa: PT012
        familiar = read_familiar(scratch, card)
        Model(card, TorchEngine(read_network(scratch, card)), familiar).segment(SCAN)


def test_a_pickle_is_never_opened(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="damaged"):
        load_model(write(tmp_path, weights=pickle.dumps(Payload())))
    assert not (tmp_path / "ran").exists()


def test_a_network_far_larger_than_its_weights_is_not_built(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_transgunet.models.folder._SPARE_WEIGHTS", 0)
    card = changed(("network", "encoder"), "vit_gigantic_patch14_224")
    with pytest.raises(InputError, match="does not fit") as refusal:
        read_network(tmp_path, read_card(write(tmp_path, card, save(WEIGHTS))))
    assert "more weights" in str(refusal.value.__cause__)


@pytest.mark.parametrize(
    "network", [{"graph_stride": 4}, {"graph": "none", "decoder_pooling": [[1] * 4] * 3}]
)
def test_a_frame_that_needs_too_much_memory_is_refused(tmp_path, network):
    config = TransGUNetConfig(**dict(tiny.card().network) | network)
    card = tiny.card(config, preprocessing={"size": (1536, 1536)})
    save_model(tmp_path, card, build_network(config, 1))
    with pytest.raises(InputError, match="GB for one slice"):
        load_model(tmp_path)


def test_adapters_cannot_grow_beyond_their_layer():
    network = torch.nn.Sequential(torch.nn.Linear(2, 2))
    wide = {"0.adapter_up": torch.ones(10**6, 0), "0.adapter_down": torch.ones(0, 10**6)}
    with pytest.raises(RuntimeError, match=r"size|shape"):
        merged(network.state_dict(), wide)
    with pytest.raises(RuntimeError, match="does not fit"):
        restore_adapters(network, {"0.adapter_down": torch.ones(10**12, 0)})


def test_a_card_downloads_nothing_but_its_own_encoder(tmp_path):
    other = {"repository": "timm/other", "sha256": "0" * 64}
    with pytest.raises(InputError, match="network's encoder"):
        load_model(write(tmp_path, CARD | {"hub_encoder": other}))


@pytest.mark.parametrize("text", ["[" * 10**5, " " * 2 * 10**7], ids=["deep", "long"])
def test_an_endless_card_is_refused(tmp_path, text):
    (tmp_path / "card.json").write_text(text)
    with pytest.raises(InputError, match=r"card\.json"):
        load_model(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match="cannot be read"):
        load_model(write(tmp_path))
