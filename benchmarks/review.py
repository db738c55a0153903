"""What reviewing costs: a stroke, a save, opening a long worklist, and memory over many cases.

python benchmarks/review.py
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import psutil

from napari_transgunet.projects.project import Project
from napari_transgunet.projects.records import Case
from napari_transgunet.projects.work import Work
from napari_transgunet.projects.worklist import ordered

SHAPE = (600, 512, 512)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def report(what: str, times: list[float]) -> None:
    print(f"{what:<46} median {1000 * np.median(times):7.1f} ms, worst {1000 * max(times):7.1f} ms")


def write_scan(path: Path, shape: tuple[int, ...], value: int = 0) -> Path:
    nib.save(nib.Nifti1Image(np.full(shape, value, np.int16).T, np.diag([0.7, 0.7, 1, 1])), path)
    return path


def organs() -> np.ndarray:
    """Four ellipsoids of some three million voxels each."""
    ids = np.zeros(SHAPE, np.uint8)
    z, y, x = np.ogrid[-150:150, -70:70, -70:70]
    inside = (z / 150) ** 2 + (y / 70) ** 2 + (x / 70) ** 2 < 1
    for id, (row, column) in enumerate([(90, 90), (90, 280), (280, 90), (280, 280)], 1):
        ids[60 * id : 60 * id + 300, row : row + 140, column : column + 140] = id * inside
    return ids


def stroke(work: Work, axis: int, index: int) -> float:
    """A brush 20 pixels wide, drawn across 200."""
    box = [slice(150, 350), slice(200, 220)]
    box.insert(axis, slice(index, index + 1))
    work.mask[tuple(box)] = 5 + axis
    return seconds(partial(work.painted, tuple(box)))


def wait_until_saved(project: Project) -> None:
    while not project.is_saved:
        time.sleep(0.005)


def large_volume(home: Path) -> None:
    with Project(home / "large", create=True) as project:
        (case,) = project.add(write_scan(home / "large.nii", SHAPE))
        work = project.open(case.id)
        report("Take in a whole segmentation", [seconds(partial(work.propose, organs()))])
        report("  until it is saved", [seconds(partial(wait_until_saved, project))])
        report("  measure it", [seconds(work.sizes)])
        for axis, plane in enumerate(("acquired", "second", "third")):
            strokes, sizes = [], []
            for index in range(300, 330):  # Fast enough to meet saves in progress.
                strokes.append(stroke(work, axis, index))
                if index % 10 == 9:
                    sizes.append(seconds(work.sizes))
                time.sleep(0.03)
            report(f"Stroke in the {plane} plane", strokes)
            report("  measure ten of them", sizes)
            stroke(work, axis, 330)
            report("  until the last is saved", [seconds(partial(wait_until_saved, project))])
        report("Undo a stroke", [seconds(work.undo) for _ in range(20)])
        report("Accept a slice", [seconds(partial(work.accept, index)) for index in range(20)])
        report("Accept the case", [seconds(work.accept)])
    with Project(home / "large") as project:
        report("Open the case again", [seconds(partial(project.open, case.id))])
        work = project.open(case.id)
        report("  its first stroke", [stroke(work, 0, 100)])
        report("  until that is saved", [seconds(partial(wait_until_saved, project))])


def reviewed_case(home: Path) -> Case:
    with Project(home / "one", create=True) as project:
        (case,) = project.add(write_scan(home / "one.nii", (4, 4, 4)))
        project.open(case.id).accept()
        project.flush()
        return project.case(case.id)


def write_worklist(folder: Path, done: Case, count: int) -> None:
    """Every case as long as a reviewed one, without reviewing them all."""
    lines = (done.but(id=f"{n:012x}", name=str(n)).model_dump_json() for n in range(count))
    folder.mkdir(exist_ok=True)
    (folder / "project.json").write_text(f'{{"format": 1, "cases": [{",".join(lines)}]}}')


def long_worklist(home: Path, count: int = 5000) -> None:
    (home / "many").mkdir()
    for number in range(count):
        (home / "many" / f"{number}.nii").touch()
    with Project(home / "long", create=True) as project:
        report(f"Add {count} scans", [seconds(partial(project.add, home / "many"))])
    write_worklist(home / "long", reviewed_case(home), count)
    start = time.perf_counter()
    with Project(home / "long") as project:
        cases = ordered(project.cases, "name")
        report(f"Open and sort {len(cases)} cases", [time.perf_counter() - start])
        saves = []
        for case in cases[:5]:
            project.set_note(case.id, "checked")
            saves.append(seconds(project.flush))
        report("  save the worklist", saves)


def memory(home: Path, count: int = 200) -> None:
    with Project(home / "memory", create=True) as project:
        for number in range(1, count + 1):
            path = write_scan(home / f"{number}.nii", (32, 256, 256), number)
            work = project.open(project.add(path)[0].id)
            work.mask[8:24, 50:200, 50:200] = 1
            work.painted()
            work.accept()
            project.flush()
            path.unlink()
            if number in (20, count // 2, count):
                print(f"Memory after {number} cases: {psutil.Process().memory_info().rss >> 20} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for part in (memory, long_worklist, large_volume):
            part(Path(folder))
