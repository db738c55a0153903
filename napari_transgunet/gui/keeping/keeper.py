"""Gives each mask in a viewer its place in a project, and brings stored masks back."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from napari.layers import Labels
from napari.utils.notifications import show_warning
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_transgunet.gui.foreign import is_time_point, moved, storable
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.keeping.guard import Guard
from napari_transgunet.gui.keeping.loose import LooseLayers
from napari_transgunet.gui.layers import ASIDE
from napari_transgunet.gui.mask_layer import Lead, MaskLayer, mask_name
from napari_transgunet.gui.placement import discard, viewed_axis, viewed_index
from napari_transgunet.projects.desk import Desk
from napari_transgunet.projects.project import Project
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.blanking import Blank

if TYPE_CHECKING:
    from napari_transgunet.gui.session import Case, Session

_TICK_MS = 150


class Keeper:
    changed = Signal()
    """The project or the work in view is another, or has changed or been saved."""
    leaving = Signal()
    """The open projects are about to be closed."""

    def __init__(self, session: Session) -> None:
        self._session, viewer = session, session.viewer
        self.desk = Desk()
        self.masks: list[MaskLayer] = []
        """Also those whose scan has been closed."""
        self.is_closed = False
        self._told: object = None
        self._search: Job | None = None
        self.loose, self.guard = LooseLayers(session, self), Guard(viewer, self)
        # Workers and the saving thread send no events, so what they have done is looked up.
        self._timer = QTimer()
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_TICK_MS)
        session.case_changed.connect(self._on_case)
        session.mask_added.connect(self.refresh, max_args=0)
        viewer.layers.events.removed.connect(self._on_removed)
        for event in (viewer.dims.events.point, viewer.dims.events.order):
            event.connect(self._note_shown)
        self._on_case()

    @property
    def work(self) -> Work | None:
        return self._session.case.work if self._session.case else None

    @property
    def project(self) -> Project | None:
        """That of the mask in view, even once its layer is deleted; else the chosen one."""
        case = self._session.case
        if case and case.mask:
            return case.mask.project
        last = next((work.project for work in case.works.values()), None) if case else None
        return last if last and not last.read_only else self.desk.chosen

    def viewed(self) -> tuple[int, int] | None:
        """The slice in view and its axis, on the scan's grid. None where there is no one slice."""
        case, dims = self._session.case, self._session.viewer.dims
        if case is None or dims.ndim < case.image.ndim:
            return None
        if not case.scan.is_volume:
            return 0, 0
        axis = viewed_axis(dims, case.image, case.grid)
        return (
            None if axis is None else (int(viewed_index(dims, case.image, case.grid)[axis]), axis)
        )

    def blanks(self) -> Sequence[Blank]:
        """The areas of the scan in view that no picture of it may show."""
        case, project = self._session.case, self.project
        works = [*case.works.values(), *filter(None, [case.work])] if case else []
        drawn = [blank for work in works for blank in work.project.blanks_for(work.id)]
        return [*dict.fromkeys([*(project.settings.blanks if project else ()), *drawn])]

    def taken(self, case: Case) -> set[str]:
        """The works that cannot be shown once more on this case."""
        masks = [x for x in self.masks if x in case.masks or x.grid.lead or case.grid.lead]
        return {work.id for mask in masks for work in list(mask.works.values())}

    def show(
        self,
        case: Case,
        work: Work,
        lead: Lead = (),
        alone: bool = False,
        spare: Labels | None = None,
    ) -> None:
        """Have a layer show this work on the case, if that is still open. `alone` keeps the
        scan's other stored masks away. A `spare` layer is used for it, or else removed."""
        if alone and self._search:
            self._search.cancel()
        try:
            if case in self._session.cases and not work.project.read_only:
                self._place(case, work, lead, spare)
        finally:
            if all(mask.layer is not spare for mask in self.masks):
                discard(self._session.viewer, spare)
        self.refresh()

    def release(self, layer: Labels) -> None:
        """Take in what was drawn on it, and no longer show any work in it."""
        for mask in [mask for mask in self.masks if mask.layer is layer]:
            self.masks.remove(mask)
            mask.release()
        self._session.remove_mask(layer)

    def track(self, case: Case, works: dict[Lead, Work], layer: Labels | None = None) -> MaskLayer:
        project = next(iter(works.values())).project

        def begin(lead: Lead) -> Work:
            scan = storable(moved(case.grid, case.image, lead), case.image)
            return project.work_on(scan, self.taken(case))

        mask = MaskLayer(case.image, case.grid, works, begin, layer)
        self.masks.append(mask)
        case.works |= works
        self._session.add_mask(case, mask)
        return mask

    def choose(self, project: Project | None) -> None:
        """Work in this project alone. Raises, and changes nothing, if another cannot be saved."""
        self.flush()
        self.leaving.emit()
        for mask in [mask for mask in self.masks if mask.project is not project]:
            discard(self._session.viewer, mask.layer)
        self.desk.keep_only(project)
        self._on_case(search=project is not None)

    def collect(self) -> None:
        self.loose.finish()
        for mask in self.masks:
            mask.collect()

    def flush(self) -> None:
        self.collect()
        self.desk.flush()

    def close(self, discard: bool = False) -> None:
        if not self.is_closed:  # A second call can come after Qt has deleted its objects.
            self.is_closed = True
            self._timer.stop()
            if self._search:
                self._search.cancel()
            self.leaving.emit()
        self.desk.shut(discard)

    def refresh(self, force: bool = False) -> None:
        work, case, project = self.work, self._session.case, self.project
        self.guard.update()
        if work and work.is_busy:
            return
        for mask in self.masks:
            mask.sync()
        self._note_shown()
        saving = [(x.folder, x.changes, x.is_saved, x.problem) for x in self.desk.held]
        state = (id(project), saving, work and (work.id, work.changes), case and case.is_busy)
        if force or state != self._told:
            self._told = state
            self.changed.emit()

    def _place(self, case: Case, work: Work, lead: Lead, spare: Labels | None) -> None:
        case.works[lead] = work
        if any(mask.works.get(lead) is work for mask in case.masks):
            return
        self._drop_orphans(work)
        if free := [x for x in case.masks if lead not in x.works and x.project is work.project]:
            free[-1].add(lead, work)
            return
        if spare is not None:
            spare.metadata.pop(ASIDE, None)
            spare.name = mask_name(case.image)
        self.track(case, {lead: work}, spare)
        if spare is not None:
            self._session.viewer.layers.selection.active = spare

    def _on_case(self, search: bool = True) -> None:
        if self._search:
            self._search.cancel()
        if search and (case := self._session.case) and case.work is None:
            scan, lead = storable(case.grid, case.image), case.grid.lead
            skip = self.taken(case) if case.masks else set()
            self._search = Job(
                lambda _job: self.desk.earlier(scan, skip),
                partial(self._bring_back, case, lead),
                lambda why: show_warning(f"Earlier corrections to this scan are not shown. {why}"),
            )
        self.refresh()

    def _bring_back(self, case: Case, lead: Lead, works: list[Work]) -> None:
        for work in works:
            if lead and not is_time_point(work.opened_as, lead):
                continue  # Time points can be alike, as before a contrast agent arrives.
            self._drop_orphans(work)
            if work.id not in self.taken(case):
                self.show(case, work, lead)

    def _drop_orphans(self, work: Work) -> None:
        """The layers that showed it on a scan that has since been closed."""
        for mask in [mask for mask in self.masks if work in mask.works.values()]:
            if all(mask not in case.masks for case in self._session.cases):
                discard(self._session.viewer, mask.layer)

    def _on_removed(self, event: Any) -> None:
        self.release(event.value)
        for case in self._session.cases:  # A deleted mask that nobody worked on is let go.
            if not case.masks:
                case.works = {lead: x for lead, x in case.works.items() if x.id in x.project}

    def _note_shown(self) -> None:
        case, work = self._session.case, self.work
        is_shown = case and case.mask and case.mask.layer.visible and not case.is_busy
        if is_shown and work and not work.is_busy and (viewed := self.viewed()):
            work.show(*viewed)
