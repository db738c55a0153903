import subprocess
import sys

import numpy as np
import pytest
import torch
from pydicom.examples import get_path

from napari_transgunet import InputError, load_model, read_scan
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.folder import read_network
from napari_transgunet.models.loading import STARTERS
from napari_transgunet.models.model import Model
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.runtimes.torch_engine import TorchEngine

DEVICES = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.mark.parametrize("device", [name for name, present in DEVICES.items() if present])
def test_the_fast_path_agrees_with_float32(abdomen, device):
    scan, card = read_scan(get_path("overlay")), abdomen.card
    plain = Model(card, TorchEngine(read_network(STARTERS / "abdomen", card))).segment(scan)
    fast = load_model("abdomen", device).segment(scan)
    assert min(dice(fast.labels == id, plain.labels == id) for id in (1, 2, 3, 4)) > 0.98
    for name in fast.maps:
        assert np.abs(fast.map(name) - plain.map(name)).mean() < 0.02
    graphs = zip(*(result.explain().tensors["neighbours"] for result in (fast, plain)), strict=True)
    assert np.mean([np.isin(a, b).mean() for a, b in graphs]) > 0.9


def test_the_maps_come_from_the_run_that_made_the_mask(abdomen):
    result = abdomen.segment(read_scan(get_path("overlay")))
    chances = [result.map("probability", label=id) for id in (1, 2, 3, 4)]
    likeliest = np.argmax([1 - result.map("probability"), *chances], 0)
    assert np.array_equal(likeliest[result.labels > 0], result.labels[result.labels > 0])


def test_a_cached_model_needs_no_torch_and_loads_no_telemetry(abdomen):
    code = (
        "import sys; from napari_transgunet import load_model;"
        "load_model('abdomen', 'cpu').warm_up();"
        "print([name for name in ('torch', 'openvino_telemetry') if sys.modules.get(name)])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("device", ["tpu", "cuda:99"])
def test_a_missing_device_is_named(device):
    with pytest.raises(InputError, match=device):
        choose_device(device)
