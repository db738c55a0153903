"""Takes the mouse while a tool is on, and tells of each click, scribble and box."""

from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels
from psygnal import Signal
from qtpy.QtCore import QPointF, QTimer

from napari_transgunet.gui.placement import layer_index
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.tools.trail import Trail
from napari_transgunet.gui.wires import Wires

_STILL_PIXELS = 4
_LEFT, _RIGHT = 1, 2


class Gesture(NamedTuple):
    indices: np.ndarray
    """(N, 2 or 3) on the scan's grid, inside it."""
    positive: bool
    is_box: bool


class Pointer:
    made = Signal(Gesture)
    dropped = Signal()
    """The user has taken up one of napari's own tools, or another layer."""

    def __init__(self, session: Session, wires: Wires) -> None:
        self._session, self.is_on = session, False
        self._held = wires.enter_context(Wires())
        for signal in (session.case_changed, session.mask_added, session.mask_removed):
            wires.connect(signal, self._follow)
        wires.connect(session.viewer.layers.selection.events.active, self._on_selected)

    def switch(self, on: bool) -> None:
        self.is_on = on
        self._follow()

    def index_under_mouse(self) -> np.ndarray | None:
        case = self._session.case
        return _inside(case, self._session.viewer.cursor.position) if case else None

    def _on_selected(self) -> None:
        """Changing case and adding a layer pass through other selections, so look afterwards."""
        if self.is_on:
            QTimer.singleShot(0, self._check_selection)

    def _check_selection(self) -> None:
        case, active = self._session.case, self._session.viewer.layers.selection.active
        if self.is_on and not (case and case.mask and active is case.mask.layer):
            self.dropped.emit()

    def _follow(self) -> None:
        self._held.close()
        case, viewer = self._session.case, self._session.viewer
        if not (self.is_on and case and case.mask):
            return
        layer = case.mask.layer
        layer.mode = "pan_zoom"
        viewer.layers.selection.active = layer
        self._held.callback(self._release, layer, list(viewer.mouse_double_click_callbacks))
        viewer.mouse_double_click_callbacks.clear()  # Two quick clicks would zoom.
        layer.mouse_pan, layer.cursor = False, "cross"
        layer.bind_key("Space", _pan, overwrite=True)
        self._held.append(layer.mouse_drag_callbacks, self._drag)
        self._held.connect(layer.events.mode, self._on_mode)

    def _release(self, layer: Labels, double_click: list[Any]) -> None:
        viewer = self._session.viewer
        viewer.mouse_double_click_callbacks[:0] = double_click
        layer.bind_key("Space", None, overwrite=True)
        if layer.mode == "pan_zoom":
            layer.mouse_pan, layer.cursor = True, "standard"

    def _on_mode(self) -> None:
        self.dropped.emit()

    def _drag(self, layer: Labels, event: Any) -> Iterator[None]:
        case, viewer = self._session.case, self._session.viewer
        is_ours = case and event.button in (_LEFT, _RIGHT) and "Alt" not in event.modifiers
        if not (case and is_ours) or layer.mouse_pan or viewer.dims.ndisplay != 2:
            return
        positive = event.button == _LEFT and "Control" not in event.modifiers
        is_box, start, path = "Shift" in event.modifiers, np.array(event.pos), [event.position]
        canvas = viewer.window._qt_viewer.canvas.native
        trail = Trail(canvas, QPointF(*start), is_box, positive)
        try:
            yield
            while True:  # The release counts too, as the last moves may be dropped.
                if len(path) > 1 or np.abs(event.pos - start).max() >= _STILL_PIXELS:
                    path = [*(path[:1] if is_box else path), event.position]
                    trail.extend(QPointF(*event.pos))
                if event.type != "mouse_move":
                    break
                yield
        finally:
            trail.deleteLater()
        is_box = is_box and len(path) > 1
        found = [_inside(case, world, clip=is_box) for world in path]
        inside = takewhile(lambda x: x is not None, dropwhile(lambda x: x is None, found))
        if case is self._session.case and (indices := list(inside)):
            self.made.emit(Gesture(np.array(indices), positive, is_box))


def _pan(layer: Labels) -> Iterator[None]:
    layer.mouse_pan = True
    yield
    layer.mouse_pan = "Space" not in map(str, layer.keymap)


def _inside(case: Case, world: Any, clip: bool = False) -> np.ndarray | None:
    index = layer_index(case.image, case.grid, world).round().astype(int)
    nearest = index.clip(0, np.subtract(case.grid.shape, 1))
    return case.grid.to_scan(nearest) if clip or (nearest == index).all() else None
