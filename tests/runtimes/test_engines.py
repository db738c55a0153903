import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from pydicom.examples import get_path

from napari_transgunet import InputError, load_model, read_scan
from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.folder import (
    STARTERS,
    read_card,
    read_network,
    save_model,
    write_card,
)
from napari_transgunet.models.model import Model
from napari_transgunet.models.preprocessing import Slicer, as_batch
from napari_transgunet.networks import build_network
from napari_transgunet.runtimes import openvino_engine
from napari_transgunet.runtimes.cuda_engine import CudaEngine, in_float16
from napari_transgunet.runtimes.devices import choose_device
from napari_transgunet.runtimes.engine import Guarded
from napari_transgunet.runtimes.torch_engine import TorchEngine
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.scan import Scan
from tests import tiny

DEVICES = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.mark.parametrize("device", [name for name, present in DEVICES.items() if present])
def test_the_fast_path_agrees_with_float32(abdomen, device):
    scan, card = read_scan(get_path("overlay")), abdomen.card
    plain = Model(card, TorchEngine(read_network(STARTERS / "abdomen", card))).segment(scan)
    fast = load_model("abdomen", device).segment(scan)
    assert not fast.warnings
    assert min(dice(fast.labels == id, plain.labels == id) for id in (1, 2, 3, 4)) > 0.98
    for name in fast.maps:
        assert np.abs(fast.map(name) - plain.map(name)).mean() < 0.02
    graphs = zip(*(result.explain().tensors["neighbours"] for result in (fast, plain)), strict=True)
    assert np.mean([np.isin(a, b).mean() for a, b in graphs]) > 0.9


@pytest.mark.parametrize("name", ["abdomen", "abdomen-atff"])
def test_the_first_convolution_stays_in_float32_also_from_the_cache(name):
    load_model(name, "cpu")
    graph = load_model(name, "cpu").engine._graph
    compiled = openvino_engine.core().compile_model(graph, "CPU")
    steps = [step.get_rt_info() for step in compiled.get_runtime_model().get_ordered_ops()]
    first, *_, last = (
        step["runtimePrecision"].astype(str)
        for step in steps
        if step["layerType"].astype(str) == "Convolution"
    )
    assert first == "f32"
    assert last == compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()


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


@pytest.mark.skipif(not DEVICES["cuda"], reason="needs a CUDA card")
@pytest.mark.parametrize("name", ["abdomen", "abdomen-atff"])
def test_cuda_replays_graphs_and_overlaps_parts_with_each_frames_own_result(name):
    folder = STARTERS / name
    card = read_card(folder)
    fast, plain = (
        CudaEngine(read_network(folder, card), "cuda"),
        TorchEngine(read_network(folder, card)),
    )
    frame = as_batch([Slicer(read_scan(get_path("overlay")), card.preprocessing).frame(0).pixels])
    frames = np.concatenate([np.roll(frame, shift, -1) for shift in range(-35, 35)])
    for batch in (frames[:1], frames[40:41], frames):
        ours, theirs = (x.run(batch, ["logits"])["logits"].argmax(1) for x in (fast, plain))
        assert (ours == theirs).mean((1, 2)).min() > 0.99
    assert fast._passes[frame.shape] != fast._explain


@pytest.mark.parametrize("name", ["abdomen", "abdomen-atff"])
@torch.no_grad()
def test_the_float16_network_for_cuda_agrees_with_float32(name):
    folder = STARTERS / name
    card = read_card(folder)
    frame = Slicer(read_scan(get_path("overlay")), card.preprocessing).frame(0)
    images = torch.from_numpy(as_batch([frame.pixels]))
    half = in_float16(read_network(folder, card)).explain(images.half())["logits"]
    exact = read_network(folder, card).explain(images)["logits"]
    assert half.dtype == torch.float16
    assert (half.argmax(1) == exact.argmax(1)).float().mean() > 0.999


def test_parts_are_halved_until_they_fit(monkeypatch):
    network, tried = build_network(tiny.card().network, 1), []
    frames = np.random.default_rng(0).random((7, 3, 32, 32), np.float32)
    engine, explain = TorchEngine(network), network.explain
    whole = engine.run(frames, ["logits"])["logits"]

    def cramped(images):
        tried.append(len(images))
        if len(images) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return explain(images)

    monkeypatch.setattr(network, "explain", cramped)
    for _ in range(2):
        assert np.allclose(engine.run(frames, ["logits"])["logits"], whole, atol=1e-4)
    assert tried == [7, 3, 3, 1, 3, 3, 1]


class Lacking(tiny.Thresholder):
    def run(self, batch, names=None):
        raise NotImplementedError("The operator is missing. Set a variable.")


class Overflowing(tiny.Thresholder):
    def run(self, batch, names=None):
        return {"logits": batch[:, :1] * np.nan}


def absent():
    raise RuntimeError("No driver")


@pytest.mark.parametrize(
    ("gpu", "cause"),
    [
        (Lacking, "The operator is missing"),
        (Overflowing, "its results are not numbers"),
        (absent, "No driver"),
    ],
)
def test_the_cpu_takes_over_from_a_failing_gpu_and_says_so(gpu, cause):
    picture = tiny.disc(0)[0]
    scan = Scan(picture, Geometry.unplaced(picture.shape))
    result = Model(tiny.card(), Guarded(gpu, tiny.Thresholder)).segment(scan)
    assert np.array_equal(result.labels, tiny.thresholder().segment(scan).labels)
    assert result.warnings == (f"The GPU failed ({cause}), so the CPU does the work.",)


def test_a_result_without_numbers_is_no_empty_mask():
    with pytest.raises(InputError, match="no numbers"):
        Model(tiny.card(), Overflowing()).segment(read_scan(get_path("overlay")))


@pytest.mark.parametrize(("room", "kept"), [(25, "bc"), (5, "c"), (30, "abc")])
def test_the_cache_keeps_what_was_used_last(tmp_path, monkeypatch, room, kept):
    monkeypatch.setattr(openvino_engine, "CACHE_BYTES", room)
    for time, name in enumerate("abc"):
        (tmp_path / f"{name}.xml").touch()
        (tmp_path / f"{name}.bin").write_bytes(bytes(10))
        os.utime(tmp_path / f"{name}.bin", (time, time))
    openvino_engine.prune(tmp_path)
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(2 * kept)


def test_a_program_with_threads_exports_in_another_process(tmp_path, monkeypatch):
    card = save_model(tmp_path, tiny.card(), build_network(tiny.card().network, 1))
    frames = np.random.default_rng(0).random((1, 3, 64, 96), np.float32)
    plain = TorchEngine(read_network(tmp_path, card)).run(frames)
    monkeypatch.setattr(torch.export, "export", pytest.fail)
    with ThreadPoolExecutor() as pool:
        tuned = pool.submit(load_model, tmp_path, "cpu").result().engine.run(frames)
        assert tuned.keys() == plain.keys()
        assert np.allclose(tuned["logits"], plain["logits"], atol=0.1)
        write_card(tmp_path, card.model_copy(update={"labels": tiny.card(ids=(1, 2)).labels}))
        with pytest.raises(InputError, match=r"^The model in .* does not fit"):
            pool.submit(load_model, tmp_path, "cpu").result()
