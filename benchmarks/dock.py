"""Time the dock in a real window, on the sample and on a volume made by stacking it.

xvfb-run -a python benchmarks/dock.py [--slices 300]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QApplication

PLUGIN = "napari-transgunet"


def finish(action: Callable[[], object] = lambda: None) -> tuple[float, float]:
    """Seconds until the action's jobs are done and shown, and the UI thread's longest stall."""
    from napari_transgunet.gui.jobs import Job

    start = last = time.perf_counter()
    action()
    stall, calm = 0.0, 0
    while calm < 2:
        stall = max(stall, time.perf_counter() - last)
        last = time.perf_counter()
        QApplication.processEvents()
        calm = 0 if Job.running else calm + 1
        time.sleep(0.0005)
    return time.perf_counter() - start, max(stall, time.perf_counter() - last)


def seconds(action: Callable[..., object], *values: Any) -> float:
    start = time.perf_counter()
    action(*values)
    return time.perf_counter() - start


def report(what: str, taken: float, stall: float | None = None) -> None:
    stalled = "" if stall is None else f"   longest stall {1000 * stall:6.0f} ms"
    print(f"{what:52}{1000 * taken:8.1f} ms{stalled}")


def open_volume(viewer: napari.Viewer, sample: Any, slices: int) -> None:
    from napari_transgunet.gui.layers import image_layer
    from napari_transgunet.scans.geometry import Geometry

    plane = np.pad(sample.array, [(0, 512 - side) for side in sample.array.shape])
    array = np.stack([np.roll(plane, number % 100, axis=0) for number in range(slices)])
    affine = np.array([[0, 0, 0.7, 0], [0, 0.7, 0, 0], [2, 0, 0, 0], [0, 0, 0, 1]])
    scan = replace(sample, array=array, geometry=Geometry.from_affine(array.shape, affine))
    data, options, _ = image_layer(scan)
    viewer.layers.clear()
    viewer.add_image(data, **options)
    finish()


def time_explaining(viewer: napari.Viewer, dock: Any) -> None:
    def each_slice(action: Callable[[], object], first: int) -> float:
        def visit(step: int) -> float:
            return finish(lambda: (viewer.dims.set_current_step(0, step), action()))[0]

        return median(map(visit, range(first, first + 9)))

    dock.segment.this_slice.click()
    segmenting = each_slice(dock.segment.button.click, 0)
    report("Move to a slice and segment it", segmenting)
    finish(lambda: dock.tabs.setCurrentIndex(1))
    mapping = each_slice(lambda: None, 10)
    report(f"Move to a slice and get its first map ({mapping / segmenting:.2f}x)", mapping)

    finish(lambda: dock.explain.choose("neighbours"))
    image, explorer = dock.session.image, dock.explain.explorer
    places = [image.data_to_world((18, 180, column)) for column in range(60, 420, 20)]
    for place in places[:3]:
        explorer.pin(place)
    for affinity, what in ((False, "three pinned"), (True, "with its heat map")):
        finish(lambda affinity=affinity: explorer.ask(affinity=affinity))
        times = [seconds(explorer.hover, place) for place in places[3:]]
        report(f"Move to another patch, {what}", median(times))


def main(slices: int) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    QApplication.processEvents()
    report("Open the dock", seconds(viewer.window.add_plugin_dock_widget, PLUGIN, "TransGUNet"))
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "TransGUNet")
    click = dock.segment.button.click
    report(
        "Open the sample and warm the model", *finish(lambda: viewer.open_sample(PLUGIN, "abdomen"))
    )
    report("Sample: first click to mask", *finish(click))
    report("Sample: later click to mask", *sorted(finish(click) for _ in range(9))[4])
    open_volume(viewer, dock.session.case.scan, slices)
    report(f"512 x 512 x {slices}: first click to mask", *finish(click))
    mask = dock.session.case.mask
    mask.restore(np.zeros_like(mask.array))
    report(f"512 x 512 x {slices}: over an empty mask, with undo", *finish(click))
    time_explaining(viewer, dock)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=300, help="at least 20")
    main(parser.parse_args().slices)
