"""Time the dock in a real window, on the sample, on a volume made of it, and reviewing.

xvfb-run -a python benchmarks/dock.py [--slices 300] [--only segment|review]
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent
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
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # as a real loop does
        calm = 0 if Job.running else calm + 1
        time.sleep(0.0005)
    return time.perf_counter() - start, max(stall, time.perf_counter() - last)


def seconds(
    action: Callable[..., object], *values: Any, clock: Callable[[], float] = time.perf_counter
) -> float:
    start = clock()
    action(*values)
    return clock() - start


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


def time_strokes(viewer: napari.Viewer, dock: Any, home: Path) -> None:
    """Against the same strokes on a plain layer, with the refreshing that each one causes."""
    import review

    keeper = dock.session.keeper
    dock.project.open(home / "large", create=True)
    (case,) = keeper.project.add(review.write_scan(home / "large.nii", review.SHAPE))
    work = keeper.project.open(case.id)
    work.edit(review.organs())
    opening = finish(partial(dock.review.open, keeper.project, case.id))
    report("512 x 512 x 600: show the case and measure it", *opening)
    ours = dock.session.case.mask.layer
    plain = napari.layers.Labels(
        ours.data.copy(), scale=ours.scale, units=ours.units, colormap=ours.colormap
    )
    plain.metadata["transgunet_aside"] = True
    viewer.add_layer(plain)

    def stroke(layer: Any, number: int) -> None:
        layer.brush_size = 20
        with layer.block_history():
            for column in range(150, 350, 5):
                layer.paint((number, 250, column), 1, refresh=False)
        keeper.refresh()

    clocks = {"elapsed": (time.perf_counter, 300), "UI thread's CPU": (time.thread_time, 330)}
    for name, (clock, first) in clocks.items():
        added = []
        for number in range(first, first + 30):
            finish(partial(viewer.dims.set_current_step, 0, number))
            bare, whole = (seconds(stroke, layer, number, clock=clock) for layer in (plain, ours))
            added.append(whole - bare)
        report(f"512 x 512 x 600: added to a stroke, {name}", median(added))
        report("  worst of 30", max(added))
    report("  undo", median(seconds(ours.undo) for _ in range(9)))
    viewer.layers.clear()


def time_worklist(dock: Any, home: Path) -> None:
    import review

    review.write_worklist(home / "long", review.reviewed_case(home), 5000)
    report("5,000 cases: open and list", *finish(partial(dock.project.open, home / "long")))
    table = dock.review.worklist.table
    assert table.model().rowCount() == 5000

    def scroll(row: int) -> None:
        table.verticalScrollBar().setValue(row)
        table.viewport().grab()

    times = [seconds(scroll, row) for row in range(0, 5000, 50)]
    report("  scroll to another page", median(times), max(times))
    report("  refresh after a change", seconds(partial(dock.session.keeper.refresh, force=True)))


def follow_memory(viewer: napari.Viewer, dock: Any, home: Path, count: int = 200) -> None:
    import review

    (home / "scans").mkdir()
    for number in range(count + 1):
        review.write_scan(home / f"scans/{number}.nii.gz", (2, 512, 512), number)
    dock.project.open(home / "memory", create=True)
    finish(partial(dock.review.intake.add, home / "scans"))
    times = []
    for number in range(1, count + 1):
        dock.session.case.mask.layer.paint((0, 100, 100), 1)
        for step in range(2):
            viewer.dims.set_current_step(0, step)
        first, start = dock.session.keeper.work.id, time.perf_counter()
        dock.review.accept_and_next()
        while dock.session.keeper.work.id == first:
            QApplication.processEvents()
        times.append(time.perf_counter() - start)
        finish()
        if number in (20, count // 2, count):
            used = psutil.Process().memory_info().rss >> 20
            print(f"After {number} cases: {used} MB, {len(viewer.layers)} layers")
    report("Accept and next, until the next is shown", median(times))


def main(slices: int, only: str | None, home: Path) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    QApplication.processEvents()
    report("Open the dock", seconds(viewer.window.add_plugin_dock_widget, PLUGIN, "TransGUNet"))
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "TransGUNet")
    if only != "review":
        time_segmenting(viewer, dock, slices)
    if only != "segment":
        viewer.layers.clear()
        dock.tabs.setCurrentIndex(2)
        time_worklist(dock, home)
        follow_memory(viewer, dock, home)
        time_strokes(viewer, dock, home)
    viewer.close()


def time_segmenting(viewer: napari.Viewer, dock: Any, slices: int) -> None:
    click = dock.segment.button.click
    report(
        "Open the sample and warm the model", *finish(lambda: viewer.open_sample(PLUGIN, "abdomen"))
    )
    report("Sample: first click to mask", *finish(click))
    report("Sample: later click to mask", *sorted(finish(click) for _ in range(9))[4])
    open_volume(viewer, dock.session.case.scan, slices)
    report(f"512 x 512 x {slices}: first click to mask", *finish(click))
    work = dock.session.keeper.work
    work.propose(np.zeros_like(work.mask))
    report(f"512 x 512 x {slices}: over an empty mask, with undo", *finish(click))
    time_explaining(viewer, dock)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=300, help="at least 20")
    parser.add_argument("--only", choices=["segment", "review"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        main(arguments.slices, arguments.only, Path(scratch))
