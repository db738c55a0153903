"""Any order of actions leaves on disk what a plain model of the rules says."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from napari_transgunet.projects.project import Project
from tests.projects.making import SHAPE, card, result, scans, stored

SLICES = st.integers(0, SHAPE[0] - 1)


class Expected:
    def __init__(self):
        self.mask, self.edited, self.original = np.zeros((3, *SHAPE), np.uint8)
        self.accepted = {}
        """By slice, how it looked when it was accepted."""
        self.is_segmented = False
        self.undo, self.redo = [], []

    def now(self):
        return self.mask.copy(), self.edited.copy(), self.original.copy(), self.is_segmented

    def remember(self, before):
        if not all(map(np.array_equal, before, self.now(), strict=True)):
            self.undo.append(before)
            self.redo.clear()

    def travel(self, source, target):
        if not source:
            return False
        target.append(self.now())
        self.mask, self.edited, self.original, self.is_segmented = source.pop()
        return True


class Review(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.project = Project(self.home / "project", create=True)
        self.project.ids_for(card())
        self.cases = {case.id: Expected() for case in self.project.add(scans(self.home / "scans"))}
        self.work = self.project.open(next(iter(self.cases)))
        self.works = {self.work.id: self.work}

    @property
    def expected(self):
        return self.cases[self.work.id]

    @rule(slice=SLICES, row=st.integers(0, 5), id=st.integers(0, 2), across=st.booleans())
    def paint(self, slice, row, id, across):
        box = np.s_[slice : slice + 1 + across, row : row + 2, 1:4]
        self.work.mask[box] = id
        self.work.painted(box)
        before = self.expected.now()
        self.expected.edited[box] |= self.expected.mask[box] != id
        self.expected.mask[box] = id
        self.expected.remember(before)

    @rule(seed=st.integers(0, 3))
    def segment_again(self, seed):
        ids, expected = np.random.default_rng(seed).integers(0, 3, SHAPE), self.expected
        self.work.take(result(self.work, ids))
        before, free = expected.now(), expected.edited == 0
        free[list(expected.accepted)] = False
        expected.mask[free], expected.original[:], expected.is_segmented = ids[free], ids, True
        expected.remember(before)

    @rule()
    def undo(self):
        assert self.work.undo() == self.expected.travel(self.expected.undo, self.expected.redo)

    @rule()
    def redo(self):
        assert self.work.redo() == self.expected.travel(self.expected.redo, self.expected.undo)

    @rule(slice=SLICES)
    def accept(self, slice):
        self.work.accept(slice)
        self.expected.accepted[slice] = self.expected.mask[slice].copy()

    @rule(slice=SLICES)
    def take_back(self, slice):
        self.work.take_back(slice)
        self.expected.accepted.pop(slice, None)

    @rule()
    def switch_case(self):
        (other,) = self.cases.keys() - {self.work.id}
        self.work = self.works[other] = self.project.open(other)

    @rule()
    def reopen(self):
        self.project.close()
        self.project = Project(self.project.folder)
        self.work = self.project.open(self.work.id)
        self.works = {self.work.id: self.work}
        for expected in self.cases.values():
            expected.undo, expected.redo = [], []

    @rule()
    def look_at_the_disk(self):
        for id in self.cases:
            self.compare(stored(self.project, id))

    @invariant()
    def agrees(self):
        self.compare(self.work)

    def compare(self, work):
        expected = self.cases[work.id]
        for name in ("mask", "edited", "original"):
            assert np.array_equal(getattr(work, name), getattr(expected, name)), name
        assert np.array_equal(work.known([0, 1, 2]), self.works.get(work.id, work).known([0, 1, 2]))
        for slice, id in zip(*np.nonzero(work.known([0, 1, 2])), strict=True):
            assert slice in expected.accepted
            if id:  # Truth is always just what a person accepted.
                assert np.array_equal(work.mask[slice] == id, expected.accepted[slice] == id)

    def teardown(self):
        try:
            self.reopen()
            self.look_at_the_disk()
        finally:
            self.project.close()
            shutil.rmtree(self.home)


TestReview = Review.TestCase
TestReview.settings = settings(max_examples=35, stateful_step_count=40)
