"""Going from case to case, with the next one loaded and segmented ahead. It holds no widget."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_transgunet.errors import InputError
from napari_transgunet.gui.chooser import choose
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.layers import LayerData, image_layer
from napari_transgunet.gui.placement import leave_empty_slice
from napari_transgunet.gui.review.models import Models
from napari_transgunet.gui.review.stage import stage
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.waiting import is_interrupted
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.jobs import prepare
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.choices import ChoiceNeeded

_UNSEEN_S = 0.2
_RETRY_MS = 50


@dataclass(eq=False)
class _Load:
    project: Project
    id: str
    job: Job | None = None
    """None once it has ended."""
    work: Work | None = None
    image: LayerData | None = None
    case: Case | None = None
    """Once it is in the viewer."""
    point: tuple[float, ...] = ()
    """Where the sliders were then."""


class Flow:
    said = Signal(str, str)
    """What is happening, and what went wrong."""

    def __init__(
        self,
        session: Session,
        models: Models,
        following: Callable[[str], str | None],
        wires: Wires,
    ) -> None:
        self._session, self._keeper = session, session.keeper
        self._models, self._following = models, following
        self._wanted: _Load | None = None
        self._ahead: _Load | None = None
        self._shown_at = 0.0
        wires.connect(session.keeper.leaving, self.stop)
        wires.callback(self.stop)

    @property
    def awaited(self) -> str | None:
        """The case that was asked for and is not in the viewer yet."""
        load = self._wanted
        return load.id if load and (load.job or load.work) and load.case is None else None

    @property
    def has_just_moved(self) -> bool:
        """A key that arrives now was pressed before the case in view could be seen."""
        return time.monotonic() - self._shown_at < _UNSEEN_S

    def open(self, project: Project, id: str) -> None:
        self._keeper.desk.chosen = project
        self._drop(self._wanted)
        self._wanted = None
        if (work := self._keeper.work) and work.id == id and not work.state.summary.awaits_model:
            self.look_ahead()
            return
        load, self._ahead = self._ahead, None
        if load is None or load.id != id or not (load.job or load.work):
            self._drop(load)
            load = self._load(project, id)
        self._wanted = load
        self.said.emit(f"Opening {project.case(id).name}\N{HORIZONTAL ELLIPSIS}", "")
        self._advance(load)

    def look_ahead(self) -> None:
        work = self._keeper.work
        id = self._following(work.id) if work else None
        if id != (self._ahead and self._ahead.id):
            self._drop(self._ahead)
            self._ahead = self._load(work.project, id) if work and id else None

    def stop(self) -> None:
        self._drop(self._wanted)
        self._drop(self._ahead)
        self._wanted = self._ahead = None

    def _drop(self, load: _Load | None) -> None:
        if load and load.job:
            load.job.cancel()
            if load.case:
                load.case.is_busy = False

    def _load(self, project: Project, id: str) -> _Load:
        load = _Load(project, id)

        def run(job: Job) -> ChoiceNeeded | None:
            try:
                work = project.open(id)
            except ChoiceNeeded as need:
                return need
            image = image_layer(work.scan)
            model = (
                self._models.ready(project, work.scan) if work.state.summary.awaits_model else None
            )
            steps = prepare(project, id, model)
            job.tell(self._on_opened, load, work, image)
            for step in steps:
                job.tell(self._on_progress, load, step.done)
            return None

        load.job = Job(run, partial(self._on_done, load), partial(self._on_failed, load))
        return load

    def _on_opened(self, load: _Load, work: Work, image: LayerData) -> None:
        load.work, load.image = work, image
        self._advance(load)

    def _on_progress(self, load: _Load, done: float) -> None:
        if load is self._wanted:
            self.said.emit(f"Segmenting\N{HORIZONTAL ELLIPSIS} {done:.0%}", "")

    def _on_done(self, load: _Load, need: ChoiceNeeded | None) -> None:
        load.job = None
        if need is None:
            self._advance(load)
        elif load is self._wanted:
            self.said.emit("", "")
            if choices := choose(need, several=True):
                first, *_ = load.project.choose(load.id, choices)
                self._keeper.refresh()  # lists them, so that the next is known
                self.open(load.project, first.id)

    def _on_failed(self, load: _Load, message: str) -> None:
        load.job = load.work = None  # so that it is tried again when it is wanted
        if load.case:
            load.case.is_busy = False
        if load is self._wanted:
            self._wanted = None
            self.said.emit("", message)

    def _advance(self, load: _Load) -> None:
        if load is not self._wanted or load.work is None or load.image is None:
            return
        if load.case is None:
            if is_interrupted():
                QTimer.singleShot(_RETRY_MS, partial(self._advance, load))
                return
            try:
                load.case = stage(self._session, load.work, load.image)
            except InputError as error:
                self._drop(load)
                self._on_failed(load, str(error))
                return
            self._shown_at, load.point = time.monotonic(), self._session.viewer.dims.point
        load.case.is_busy = load.job is not None
        if load.job is None:
            self._wanted, result = None, load.work.result
            if result:
                dims = self._session.viewer.dims
                if load.case is self._session.case and dims.point == load.point:
                    leave_empty_slice(dims, load.case.image, load.case.grid, load.work.mask)
                load.case.results[()] = result
                self._session.segmented.emit(load.case)
            is_bare = load.work.state.summary.stage == "new"
            advice = self._models.advice(load.project) if is_bare else ""
            self.said.emit(advice, "\n\n".join(result.warnings) if result else "")
            self.look_ahead()
        self._keeper.refresh()
