"""Runs one tool after another on the mask in view, off the UI thread."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from napari_transgunet.editing.stack import Change, Stack
from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.acceptance import ACCEPTED, WHOLE
from napari_transgunet.projects.work import BY_HAND, BY_TOOL, IN_BULK, Work


@dataclass(frozen=True)
class Spot:
    """What was in view when a tool was asked for."""

    case: Case
    work: Work
    stack: Stack
    number: int
    label: int

    def accepted(self) -> np.ndarray:
        """For each slice of the stack, whether the label is accepted on it."""
        progress = partial(self.work.state.acceptance.progress, self.stack.axis)
        return (progress(self.label) == ACCEPTED) | (progress() == ACCEPTED)

    def edit(self, change: Change, spare_strokes: bool = False, in_bulk: bool = False) -> int:
        """As a person's correction. One `in_bulk` spares the accepted slices that are not in view.
        Returns how many voxels changed."""
        work = self.work
        with work.state.lock:
            before = work.mask[change.box].copy()
            protected = spare_strokes and work.edited[change.box] == BY_HAND
            if in_bulk:
                protected = self._accepted_elsewhere()[change.box]
            how = IN_BULK if in_bulk else BY_TOOL
            work.edit(change.onto(work.mask, protected), change.box, how=how)
            return int((work.mask[change.box] != before).sum())

    def _accepted_elsewhere(self) -> np.ndarray:
        work = self.work
        rows = np.array(work.known([WHOLE, self.label]).any(1))
        rows[self.number if work.axis == self.stack.axis else []] = False
        others = tuple(axis for axis in range(3) if axis != work.axis)
        return np.broadcast_to(np.expand_dims(rows, others), work.mask.shape)


class Bench:
    said = Signal(str)
    """What is being done or what came of it."""
    complained = Signal(str)

    def __init__(self, session: Session, wires: Wires) -> None:
        self._session = session
        self._waiting: deque[tuple[Callable[[Job], Any], Callable[[Any], object]]] = deque()
        self._job: Job | None = None
        wires.callback(self.cancel)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def spot(self) -> Spot | None:
        """None, with a complaint, if no tool can work now."""
        case, viewed = self._session.case, self._session.keeper.viewed()
        try:
            if not (case and case.mask and case.work) or case.is_busy:
                raise InputError("There is no finished mask in view; segment the scan, or wait.")
            if viewed is None:
                raise InputError("No single slice is in view; switch to 2D.")
            if not 1 <= (label := int(case.mask.layer.selected_label)) <= 255:
                raise InputError("No label is selected; click one in the list.")
        except InputError as error:
            self.complained.emit(str(error))
            return None
        low, high = case.image.contrast_limits
        window = None if case.scan.is_rgb else (low, high)
        stack = Stack(case.work.scan, case.work.mask, viewed[1], window)
        return Spot(case, case.work, stack, viewed[0], label)

    def run(self, work: Callable[[Job], Any], done: Callable[[Any], object]) -> None:
        self.complained.emit("")
        self._waiting.append((work, done))
        self._next()

    def cancel(self) -> None:
        self._waiting.clear()
        if self._job:
            self._job.cancel()
        self._job = None
        self._next()

    def _next(self) -> None:
        for mask in self._session.keeper.masks:
            mask.awaits_tool = bool(self._job or self._waiting)
        if self._job or not self._waiting:
            return
        work, done = self._waiting.popleft()

        def end(outcome: Callable[[], object]) -> None:
            self._job = None
            self._session.keeper.refresh()
            self.said.emit("")
            outcome()
            self._next()

        self._job = Job(
            work,
            lambda result: end(lambda: done(result)),
            lambda problem: end(lambda: self.complained.emit(problem)),
        )
