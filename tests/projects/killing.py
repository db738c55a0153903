"""Kills a painting, saving process again and again. Forking from here keeps each round short."""

import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np

from napari_transgunet.projects.project import Project
from tests.scans.builders import counting, nifti

SHAPE = (16, 64, 64)
ORDER = np.random.default_rng(0).permutation(np.prod(SHAPE))


def paint_for_ever(folder, pipe):
    """After stroke n, the first n voxels of ORDER are painted and only slice n is accepted."""
    project = Project(folder)
    work = project.open(project.cases[0].id)
    strokes = start = int(work.mask.sum())

    def save():
        while True:
            if (done := strokes) > start:
                project.flush()
                os.write(pipe, b"%d\n" % done)
            time.sleep(0.001)

    threading.Thread(target=save).start()
    while True:
        with work.state.lock:
            index = np.unravel_index(ORDER[strokes : strokes + 1], SHAPE)
            work.mask[index] = 1
            work.painted(index)
            work.take_back()
            work.accept((strokes + 1) % SHAPE[0])
        strokes += 1
        time.sleep(0.001)


def check(folder, reported):
    with Project(folder) as project:
        work = project.open(project.cases[0].id)
        strokes = int(work.mask.sum())
        assert strokes >= reported
        assert work.mask.flat[ORDER[:strokes]].all()
        assert (work.edited == work.mask).all()
        assert np.flatnonzero(work.known()).tolist() == [strokes % SHAPE[0]][:strokes]
        assert project.cases[0].state == ("edited" if strokes else "new")
    return strokes


def main(home, kills):
    folder, chance = home / "project", random.Random(0)
    with Project(folder, create=True) as project:
        project.add(nifti(home / "scan.nii", counting(SHAPE)))
    strokes, mid_save = check(folder, 0), 0
    for _ in range(kills):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                paint_for_ever(folder, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as reports:
            first = reports.readline() if chance.random() < 0.9 else ""
            time.sleep(chance.uniform(0, 0.03))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            reported = max([strokes, *map(int, (first + reports.read()).split())])
        mid_save += len(list(folder.glob("cases/*/*"))) > 3 or any(folder.glob(".draft-*"))
        strokes = check(folder, reported)
    print(strokes, mid_save)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
