"""From a PyTorch network to OpenVINO's graph.

While PyTorch exports, it replaces `min`, `max` and the calling of modules for the whole process.
So a program with other threads, such as napari, has it done by a child: this module, run by Python.
"""

import json
import pickle
import subprocess
import sys
import threading
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from napari_transgunet.errors import InputError
from napari_transgunet.runtimes.engine import Build
from napari_transgunet.runtimes.quiet_openvino import core, ov

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network

_REFUSED = 3
_EXACT = {"name": "DisablePrecisionConversion", "version": "0", "value": "dynamic:f16,bf16"}


def export(build: Build, size: tuple[int, int]) -> ov.Model:
    with TemporaryDirectory() as folder:
        path = Path(folder, "graph.xml")
        (_write if threading.active_count() == 1 else _write_by_child)(build, size, path)
        return core().read_model(_with_exact_stem(path), path.with_suffix(".bin").read_bytes())


def _with_exact_stem(path: Path) -> bytes:
    """The graph's XML, marked to stay in float32 up to its first convolution, which costs little.
    Rounding there causes over half of an encoder's error in bfloat16. No API sets the mark."""
    graph = ElementTree.parse(path).getroot()
    for layer in graph.iterfind("layers/layer"):
        if layer.find("rt_info") is None:
            ElementTree.SubElement(layer, "rt_info")
        layer.findall("rt_info")[0].append(ElementTree.Element("attribute", _EXACT))
        if layer.get("type") == "Convolution":
            break
    return ElementTree.tostring(graph)


def _converted(network: Network, size: tuple[int, int]) -> ov.Model:
    import torch

    class Explained(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return tuple(self.network.explain(images).values())

    example = torch.zeros(1, network.channels, *size)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        names = list(network.eval().explain(example))
        program = torch.export.export(Explained().eval(), (example,), strict=False)
        graph = ov.convert_model(program, input=list(example.shape))
    for output, name in zip(graph.outputs, names, strict=True):
        output.get_tensor().set_names({name})
    return graph


def _write_by_child(build: Build, size: tuple[int, int], path: Path) -> None:
    command, order = [sys.executable, "-P", "-m", __name__], pickle.dumps((build, size, path))
    child = subprocess.run(command, input=order, capture_output=True)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if child.returncode == _REFUSED:
            raise InputError(json.loads(said))
        raise RuntimeError(said or f"the export ended with status {child.returncode}")


def _write(build: Build, size: tuple[int, int], path: Path) -> None:
    graph = _converted(build(), size)
    try:
        ov.save_model(graph, path, compress_to_fp16=False)
    except RuntimeError as error:
        raise InputError(
            f"Cannot ready the model in {path.parents[1]}; make room there."
        ) from error


if __name__ == "__main__":
    try:
        _write(*pickle.load(sys.stdin.buffer))
    except InputError as error:
        print(json.dumps(str(error)), file=sys.stderr)
        sys.exit(_REFUSED)
