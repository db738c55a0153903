"""Drawing the areas that no exported image or saved figure may show."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.parts import Text, button, column, entry, menu_button, row
from napari_transgunet.gui.placement import add_aside, discard, layer_index, placement
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects.work import Work
from napari_transgunet.scans.blanking import Blank, hidden_voxels

_HINT = "Drag a box over each name. Red is blanked, on every slice, in training sets and figures."


class Blanks(QWidget):
    def __init__(self, session: Session, wires: Wires) -> None:
        super().__init__()
        self._session, self._keeper = session, session.keeper
        self._layer: Labels | None = None
        self._work: Work | None = None
        self._for_all = False
        self.button, menu = menu_button("Blank", "Hide names that are burnt into the pixels")
        tip = "Show the blanked areas, and draw more"
        self.here = entry(menu, "Draw areas on this case", tip, partial(self.draw, False))
        self.everywhere = entry(menu, "Draw areas on every case", tip, partial(self.draw, True))
        menu.addSeparator()
        tip = "They will be visible in later exports"
        entry(menu, "Clear this case's areas", tip, partial(self.clear, False))
        entry(menu, "Clear the areas of every case", tip, partial(self.clear, True))
        column(self.button, into=self)
        self.done_button = button("Done", "Go back to the mask", self.stop)
        self.done_button.setMaximumWidth(60)
        self.hint = row(Text(_HINT, "hint"), self.done_button)
        self.hint.hide()
        wires.callback(self.stop)

    def refresh(self) -> None:
        self.button.setEnabled(self._keeper.work is not None)
        is_gone = self._layer not in self._session.viewer.layers
        if self._layer is not None and (is_gone or self._keeper.work is not self._work):
            self.stop()

    def draw(self, for_all: bool) -> None:
        self.stop()
        case, viewer = self._session.case, self._session.viewer
        if case is None or case.work is None:
            return
        self._work, self._for_all = case.work, for_all
        blanks = case.work.project.blanks_for(case.work.id)
        hidden = hidden_voxels(case.scan, blanks).view(np.uint8)
        layer = self._layer = Labels(
            np.broadcast_to(case.grid.view.apply(hidden), case.grid.shape),
            name="blanked",
            opacity=0.6,
            colormap=DirectLabelColormap(color_dict={None: "#e5481b", 0: "transparent"}),
            **placement(case.image, case.grid),
        )
        add_aside(viewer, layer, case.image, case.grid)
        viewer.layers.selection.active = layer
        layer.mouse_pan = False
        layer.mouse_drag_callbacks.append(partial(self._drag, case, hidden))
        self.hint.show()

    def clear(self, for_all: bool) -> None:
        if work := self._keeper.work:
            for id in [None] if for_all else [x.id for x in work.project.blanked_with(work.id)]:
                work.project.set_blanks([], id)
            if self._layer is not None:
                self.draw(self._for_all)

    def stop(self) -> None:
        layer, self._layer, self._work = self._layer, None, None
        if layer is not None:
            viewer, case = self._session.viewer, self._session.case
            self.hint.hide()
            discard(viewer, layer)
            if case and case.mask and case is self._session.case:
                viewer.layers.selection.active = case.mask.layer

    def _drag(self, case: Case, hidden: np.ndarray, layer: Labels, event: Any) -> Iterator[None]:
        viewed, work = self._keeper.viewed(), self._work
        if viewed is None or work is None:
            return
        (number, axis), start = viewed, self._index(case, event.position)
        plane: Any = (*[np.s_[:]] * axis, number) if case.scan.is_volume else ...
        before, blank = hidden[plane].copy(), None
        yield
        while event.type == "mouse_move":
            blank = Blank.around([start, self._index(case, event.position)], hidden.shape, axis)
            box = [
                part for n, part in enumerate(blank.box(hidden.shape)) if n != axis or plane is ...
            ]
            hidden[plane] = before
            hidden[plane][tuple(box)] = 1
            layer.refresh(thumbnail=False, extent=False)
            yield
        if blank and hidden[blank.box(hidden.shape)].size:
            hidden[blank.box(hidden.shape)] = 1
            layer.refresh()
            project, id = work.project, None if self._for_all else work.id
            others = project.case(id).blanks if id else project.settings.blanks
            project.set_blanks([*others, blank], id)

    @staticmethod
    def _index(case: Case, world: Sequence[float]) -> np.ndarray:
        return case.grid.to_scan(layer_index(case.image, case.grid, world))
