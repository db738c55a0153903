"""A Labels layer as a window on a `Work`, which alone knows what was edited and how to undo it."""

from collections.abc import Callable

import numpy as np
from napari.layers import Image, Labels
from napari.utils.notifications import show_warning
from psygnal import Signal

from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.layers import FILL_OPACITY, naming
from napari_transgunet.gui.placement import Follower, placement
from napari_transgunet.gui.strokes import Stroke, Strokes, defer_tools
from napari_transgunet.projects.records import ProjectLabel
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.labels import Label

Lead = tuple[int, ...]


def mask_name(image: Image) -> str:
    return f"{image.name} mask"


class MaskLayer:
    """`array` is on the grid of `scan.array`; `layer.data` is the same memory in the viewer's."""

    changed = Signal()
    """After a stroke, an undo, a redo or any other change of the voxels."""
    relabelled = Signal()

    def __init__(
        self,
        image: Image,
        grid: Grid,
        works: dict[Lead, Work],
        begin: Callable[[Lead], Work],
        layer: Labels | None = None,
    ) -> None:
        """`begin` gives the work of a time point that has none. A given `layer` is taken over."""
        self.grid, self._begin = grid, begin
        self.limits: tuple[float, float] | None = None
        """The intensities that strokes may paint on."""
        self.awaits_tool = False
        """Then undo waits too, or it would take back the step before the one that is meant."""
        first = next(iter(works.values()))
        self.project = first.project
        self.works: dict[Lead, Work] = {}
        shape = (*grid.lead_shape, *first.mask.shape)
        self._stack = np.zeros(shape, np.uint8) if grid.lead else first.mask
        for lead, work in works.items():
            self.add(lead, work)
        self._data, self._drawn = grid.as_data(self._stack), self._changes()
        self._labels: tuple[ProjectLabel, ...] = self.project.labels
        if layer is None:
            options = self._naming() | placement(image, grid)
            layer = Labels(self._data, name=mask_name(image), opacity=FILL_OPACITY, **options)
            self.layer = layer
            defer_tools(layer)
        else:
            self.layer, layer.data = layer, self._data
            self._rename()
        self._follower = Follower(layer, image, grid)
        self._follower.snap()
        self._strokes = Strokes(layer, self.take)
        layer.undo, layer.redo = self.undo, self.redo
        layer.events.data.connect(self._on_new_data)

    @property
    def array(self) -> np.ndarray:
        return self._stack[self.grid.lead]

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(label.plain for label in self._labels)

    def add(self, lead: Lead, work: Work) -> None:
        if lead:
            work.keep_in(self._stack[lead])
        self.works[lead] = work

    def take(self, stroke: Stroke) -> None:
        """Record a stroke. It is drawn already, unless a locked label is in its way."""
        self._strokes.forget()
        was_drawn, blocked = self._drawn == self._changes(), False
        leads = stroke.points[:, : len(self.grid.lead)]
        for lead in np.unique(leads, axis=0) if self.grid.lead else [np.zeros(0, int)]:
            here = (leads == lead).all(1)
            points = self.grid.to_scan(stroke.points[here])
            blocked |= self._work_at(tuple(lead.tolist())).paint(
                points, stroke.after[here], self.limits
            )
        if blocked:
            show_warning("A locked label was left as it is; unlock it in the Review tab.")
        elif was_drawn and not self.limits:
            self._drawn = self._changes()
            self.changed.emit()
        self.sync(redraw=blocked or self.limits is not None)

    def undo(self) -> None:
        self._travel(Work.undo)

    def redo(self) -> None:
        self._travel(Work.redo)

    def sync(self, redraw: bool = False) -> None:
        """Show whatever else has changed the works or their labels."""
        if self._labels != self.project.labels:
            self._labels = self.project.labels
            self._rename()
            self.relabelled.emit()
        if redraw or self._drawn != self._changes():
            self._drawn = self._changes()
            self.layer.refresh()
            self.changed.emit()

    def collect(self) -> None:
        """Take in an unfinished stroke, and what a script wrote with no event."""
        self._strokes.finish()
        for lead in np.ndindex(self.grid.lead_shape):
            if not self.project.read_only and (lead in self.works or self._stack[lead].any()):
                drawn = None if lead in self.works else self._stack[lead].copy()
                work = self._work_at(lead)
                work.painted() if drawn is None else work.edit(drawn)

    def release(self) -> None:
        """Leave an ordinary layer behind."""
        self.collect()
        self._strokes.detach()
        self._follower.stop()
        self.layer.events.data.disconnect(self._on_new_data)
        del self.layer.undo, self.layer.redo
        self.works = {}

    def _work_at(self, lead: Lead) -> Work:
        if lead not in self.works:
            self.add(lead, self._begin(lead))
        return self.works[lead]

    def _travel(self, step: Callable[[Work], bool]) -> None:
        self._strokes.finish()
        if (work := self.works.get(self.grid.lead)) and not self.awaits_tool:
            step(work)
            self.sync()

    def _changes(self) -> tuple[int, ...]:
        return tuple(work.changes for work in self.works.values())

    def _naming(self) -> dict:
        return naming(self.grid, self.labels, [x.id for x in self._labels if x.hidden])

    def _rename(self) -> None:
        options = self._naming()
        self.layer.metadata.update(options.pop("metadata"))
        for name, value in options.items():
            setattr(self.layer, name, value)

    def _on_new_data(self) -> None:
        """Data that a script or another plugin assigns is an edit like any other."""
        if self.layer.data is self._data:
            return
        data, self.layer.data = np.asarray(self.layer.data), self._data
        if data.shape != self._data.shape:
            show_warning("A mask keeps the shape of its scan; put other data in a new layer.")
            return
        for lead in np.ndindex(self.grid.lead_shape):
            if lead in self.works or data[lead].any():
                self._work_at(lead).edit(self.grid.view.undo(data[lead]))
        self.sync()
