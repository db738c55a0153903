"""Time the dock in a real window: opening it, segmenting, explaining, correcting and reviewing.

xvfb-run -a python benchmarks/dock.py [--slices 300] [--cases 100] [--only segment|review]

A stall is one turn of the event loop. Beside the longest is the most CPU time that the UI thread
took in one turn: for all else, which a busy machine hardly changes, and for drawing the canvas.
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
from typing import Any, NamedTuple

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

PLUGIN = "napari-transgunet"
draws: list[float] = []
"""The UI thread's CPU time at the start, negated, and at the end of each drawing in this turn."""


class Timing(NamedTuple):
    whole: float
    stall: float
    working: float
    drawing: float


def turn() -> None:
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # as a real loop does


def finish(
    action: Callable[[], object] = turn, least: float = 0, until: Callable[[], bool] | None = None
) -> Timing:
    """Seconds until the action's jobs are done, or `until` holds, and the worst of its turns."""
    from napari_transgunet.gui.jobs import Job

    start, turns, calm = time.perf_counter(), [], 0
    while calm < (2 if until else 3) or time.perf_counter() - start < least:
        draws.clear()
        began, cpu = time.perf_counter(), time.thread_time()
        turn() if turns else action()
        working = time.thread_time() - cpu - sum(draws)
        turns.append((time.perf_counter() - began, working, sum(draws)))
        calm = calm + 1 if (until() if until else not Job.running) else 0
        time.sleep(0.0005)
    return Timing(time.perf_counter() - start, *np.max(turns, axis=0))


def typical(timings: list[Timing]) -> Timing:
    return Timing(*np.median(timings, axis=0))


def seconds(
    action: Callable[..., object], *values: Any, clock: Callable[[], float] = time.perf_counter
) -> float:
    start = clock()
    action(*values)
    return clock() - start


def report(what: str, *times: float) -> None:
    print(f"{what:56}" + "".join(f"{1000 * taken:9.1f}" for taken in times), flush=True)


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
    def each_slice(action: Callable[[], object], first: int) -> Timing:
        def visit(step: int) -> Timing:
            return finish(lambda: (viewer.dims.set_current_step(0, step), action()))

        return typical([visit(step) for step in range(first, first + 9)])

    dock.segment.this_slice.click()
    segmenting = each_slice(dock.segment.button.click, 0)
    report("  move to a slice and segment it", *segmenting)
    report("  open the Explain tab", *finish(lambda: dock.tabs.setCurrentIndex(1)))
    mapping = each_slice(lambda: None, 10)
    ratio = mapping.whole / segmenting.whole
    report(f"  move to a slice and get its first map ({ratio:.2f}x)", *mapping)

    report("  switch to the neighbours", *finish(lambda: dock.explain.choose("neighbours")))
    image, explorer = dock.session.image, dock.explain.explorer
    places = [image.data_to_world((18, 180, column)) for column in range(60, 420, 20)]
    for place in places[:3]:
        explorer.pin(place)
    for affinity, what in ((False, "three pinned"), (True, "with its heat map")):
        finish(lambda affinity=affinity: explorer.ask(affinity=affinity))
        times = [seconds(explorer.hover, place) for place in places[3:]]
        report(f"  move to another patch, {what}", median(times))
    report("  leave the Explain tab", *finish(lambda: dock.tabs.setCurrentIndex(2)))


def time_correcting(dock: Any, home: Path) -> None:
    from napari_transgunet.gui.tools.pointer import Gesture

    review, work = dock.review, dock.session.keeper.work
    report("  pick up the click tool", *finish(review.tools.click.button.click))
    index = np.array([[dock.session.keeper.viewed()[0], 150, 240]])
    click = partial(review.tools.click._pointer.made.emit, Gesture(index, True, False))
    report("  first click", *finish(click))
    review.tools.click.stop()
    for number in range(len(work.mask)):
        work.show(number)
    report("  accept it", *finish(partial(review.slices.accept_slices, work, None)))
    report("  export it", *finish(partial(review.exports.export, home / "export", None)))


def time_segmenting(viewer: napari.Viewer, dock: Any, home: Path, slices: int) -> None:
    click = dock.segment.button.click
    opening = finish(lambda: viewer.open_sample(PLUGIN, "abdomen"))
    report("Open the sample, as napari's first layer; warm the model", *opening)
    report("  first Segment, click to mask on screen", *finish(click))
    work, later = dock.session.keeper.work, []
    for _ in range(15):
        finish(partial(work.propose, np.zeros_like(work.mask)))
        finish(dock.session.keeper.refresh)
        later.append(finish(click, until=lambda: dock.segment.run is None))
    report("  later Segment of an empty mask, click to mask on screen", *typical(later))
    open_volume(viewer, dock.session.case.scan, slices)
    report(f"512 x 512 x {slices}: first Segment", *finish(click))
    work = dock.session.keeper.work
    work.propose(np.zeros_like(work.mask))
    report("  again, over an empty mask", *finish(click))
    time_explaining(viewer, dock)
    time_correcting(dock, home)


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
        report(f"  added to a stroke, {name}", median(added))
        report("    worst of 30", max(added))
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


def time_cases(viewer: napari.Viewer, dock: Any, home: Path, count: int) -> None:
    import review

    (home / "scans").mkdir()
    for number in range(count + 1):
        review.write_scan(home / f"scans/{number}.nii.gz", (2, 512, 512), number)
    dock.project.open(home / "memory", create=True)
    adding = finish(partial(dock.review.intake.add, home / "scans"))
    report(f"Add {count + 1} scans, show the first and segment two", *adding)
    keeper, timings, used = dock.session.keeper, [], []
    for _ in range(count):
        dock.session.case.mask.layer.paint((0, 100, 100), 1)
        for step in range(2):
            finish(partial(viewer.dims.set_current_step, 0, step))
        first = keeper.work.id
        timings.append(
            finish(dock.review.accept_and_next, until=lambda x=first: keeper.work.id != x)
        )
        finish()
        used.append(psutil.Process().memory_info().rss >> 20)
    report("  accept and next, until the next is on screen", *typical(timings))
    report(f"    worst of {count}", *np.max(timings, axis=0))
    print(f"  memory after case 20: {used[19]} MB; after case {count}: {used[-1]} MB")


def main(slices: int, cases: int, only: str | None, home: Path) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    drawn = viewer.window._qt_viewer.canvas.events.draw
    drawn.connect(lambda _event: draws.append(-time.thread_time()), position="first")
    drawn.connect(lambda _event: draws.append(time.thread_time()), position="last")
    QApplication.processEvents()
    print(f"{'ms':56}     time    stall   UI CPU  drawing")
    cpu = time.thread_time()
    opening = seconds(viewer.window.add_plugin_dock_widget, PLUGIN, "TransGUNet")
    report("Open the dock, with its imports", opening, opening, time.thread_time() - cpu)
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "TransGUNet")
    report("  then load libraries in the background", *finish(least=0.3))
    if only != "review":
        time_segmenting(viewer, dock, home, slices)
    if only != "segment":
        viewer.layers.clear()
        dock.tabs.setCurrentIndex(2)
        time_worklist(dock, home)
        time_cases(viewer, dock, home, cases)
        time_strokes(viewer, dock, home)
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=300, help="at least 20")
    parser.add_argument("--cases", type=int, default=100, help="at least 20")
    parser.add_argument("--only", choices=["segment", "review"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        main(arguments.slices, arguments.cases, arguments.only, Path(scratch))
