"""Labels layers that belong to no project until they are first edited."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.notifications import show_warning

from napari_transgunet.errors import InputError
from napari_transgunet.gui.foreign import grid_of, moved, storable
from napari_transgunet.gui.layers import ASIDE, KEY, tag_of
from napari_transgunet.gui.mask_layer import Lead
from napari_transgunet.gui.placement import coincide, placement
from napari_transgunet.gui.strokes import Stroke, Strokes
from napari_transgunet.projects.changes import as_ids
from napari_transgunet.projects.importing import ids_for_mask
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.projects.library import LabelSet
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.labels import Mask, ids_in

if TYPE_CHECKING:
    from napari_transgunet.gui.keeping.keeper import Keeper
    from napari_transgunet.gui.session import Case, Session


class LooseLayers:
    """Such as a mask file that was dropped on a scan, or a layer that was made by hand."""

    def __init__(self, session: Session, keeper: Keeper) -> None:
        self._session, self._keeper = session, keeper
        self._watched: dict[Labels, Strokes] = {}
        self.unsaved: dict[Labels, str] = {}
        """Those that were edited and that no project can hold, with the reason."""
        layers = session.viewer.layers
        layers.events.inserted.connect(self._on_inserted)
        layers.events.removed.connect(self._on_removed)
        for layer in layers:
            self._watch(layer)

    @property
    def selected(self) -> Labels | None:
        active = self._session.viewer.layers.selection.active
        return active if active in self._watched else None

    def finish(self) -> None:
        """Take in any first stroke that is still under way."""
        for strokes in list(self._watched.values()):
            strokes.finish()

    def adopt(self, layer: Labels, stroke: Stroke | None = None) -> None:
        """What the layer held before the stroke counts as imported, and the stroke as an edit.
        It never replaces a stored mask: a scan's second mask is a case of its own."""
        case, keeper = self._case_under(layer), self._keeper
        data = as_ids(np.array(layer.data))
        tag = tag_of(layer.metadata)
        mask = Mask.of(data, tag.labels if tag else ())
        named = [label for label in mask.labels if label.is_named]
        labels = LabelSet("masks", named) if named else None
        project = keeper.desk.home(storable(case.grid, case.image), labels)
        if case.mask:
            project = case.mask.project
        table = lookup(ids_for_mask(project, mask))
        if stroke:
            data[tuple(stroke.points[::-1].T)] = stroke.before[::-1]
            covered = np.setdiff1d(as_ids(stroke.before), np.flatnonzero(table))
            table[covered] = covered
        works: dict[Lead, Work] = {}
        for lead in np.ndindex(case.grid.lead_shape):
            if lead == case.grid.lead or data[lead].any():
                grid = moved(case.grid, case.image, lead) if lead else case.grid
                scan = storable(grid, case.image)
                used = {x.id for x in project.cases_of(scan) if x.summary.stage != "new"}
                skip = used | keeper.taken(case) | {work.id for work in works.values()}
                work = works[lead] = project.work_on(scan, skip)
                if data[lead].any() or work.mask.any():
                    ids = table[grid.on_scan(data)]
                    work.edit(ids, hold=ids_in(ids))
                work.forget()
        self._forget(layer)
        selected = layer.selected_label
        shown = keeper.track(case, works, layer)
        if selected < len(table) and table[selected]:
            layer.selected_label = int(table[selected])
        if stroke:
            shown.take(stroke._replace(after=table[stroke.after]))
        shown.sync(redraw=True)

    def _case_under(self, layer: Labels) -> Case:
        session, options = self._session, layer.as_layer_data_tuple()[1]
        if session.image and session.case is None:
            session.adopt(session.image, grid_of(session.image))
        for case in session.cases:
            is_its = case.holds(layer) if KEY in layer.metadata else case is session.case
            fits = is_its and layer.data.shape == case.grid.shape and not layer.multiscale
            if fits and coincide(options, placement(case.image, case.grid), case.grid.shape):
                return case
        raise InputError("It does not lie voxel for voxel on an open scan; save it yourself.")

    def _on_stroke(self, layer: Labels, stroke: Stroke) -> None:
        try:
            self.adopt(layer, stroke)
        except InputError as error:
            is_new = layer not in self.unsaved
            self.unsaved[layer] = f"The layer {layer.name} is not saved automatically. {error}"
            if is_new:
                show_warning(self.unsaved[layer])
                self._keeper.changed.emit()

    def _watch(self, layer: Layer) -> None:
        is_kept = any(mask.layer is layer for mask in self._keeper.masks)
        if isinstance(layer, Labels) and ASIDE not in layer.metadata and not is_kept:
            self._watched[layer] = Strokes(layer, partial(self._on_stroke, layer))

    def _forget(self, layer: Layer) -> None:
        if strokes := self._watched.pop(layer, None):
            strokes.detach()
        if self.unsaved.pop(layer, None):
            self._keeper.changed.emit()

    def _on_inserted(self, event: Any) -> None:
        self._watch(event.value)

    def _on_removed(self, event: Any) -> None:
        self._forget(event.value)
