"""Takes the mouse while a tool is on, and tells of each click, scribble and box."""

from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Vectors
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_transgunet.gui.placement import add_aside, discard_soon, layer_index, placement
from napari_transgunet.gui.session import Case, Session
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
        self._trail: Vectors | None = None
        for signal in (session.case_changed, session.mask_added, session.mask_removed):
            wires.connect(signal, self._follow)
        # Changing case and adding a layer pass through other selections, so look afterwards.
        self._settled = QTimer()
        self._settled.setSingleShot(True)
        self._settled.timeout.connect(self._check_selection)
        wires.connect(session.viewer.layers.selection.events.active, self._on_selected)
        wires.callback(self._settled.stop)

    def switch(self, on: bool) -> None:
        self.is_on = on
        self._follow()

    def index_under_mouse(self) -> np.ndarray | None:
        case = self._session.case
        return _inside(case, self._session.viewer.cursor.position) if case else None

    def _on_selected(self) -> None:
        self._settled.start(0)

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
        trail, self._trail = self._trail, None
        discard_soon(viewer, trail)

    def _on_mode(self) -> None:
        self.dropped.emit()

    def _drag(self, layer: Labels, event: Any) -> Iterator[None]:
        case, viewer = self._session.case, self._session.viewer
        is_ours = case and event.button in (_LEFT, _RIGHT) and "Alt" not in event.modifiers
        if not (case and is_ours) or layer.mouse_pan or viewer.dims.ndisplay != 2:
            return
        positive = event.button == _LEFT and "Control" not in event.modifiers
        is_box, start, path = "Shift" in event.modifiers, np.array(event.pos), [event.position]
        yield
        while event.type == "mouse_move":
            if len(path) > 1 or np.abs(event.pos - start).max() >= _STILL_PIXELS:
                path = [*(path[:1] if is_box else path), event.position]
                self._draw(case, path, is_box, positive)
            yield
        if self._trail is not None:
            self._trail.data = self._trail.data[:0]
        if np.abs(event.pos - start).max() >= _STILL_PIXELS:  # The last moves may be dropped.
            path = [*(path[:1] if is_box else path), event.position]
        is_box = is_box and len(path) > 1
        found = [_inside(case, world, clip=is_box) for world in path]
        inside = takewhile(lambda x: x is not None, dropwhile(lambda x: x is None, found))
        if case is self._session.case and (indices := list(inside)):
            self.made.emit(Gesture(np.array(indices), positive, is_box))

    def _draw(self, case: Case, path: list[Any], is_box: bool, positive: bool) -> None:
        viewer = self._session.viewer
        points = np.array([layer_index(case.image, case.grid, world) for world in path])
        if is_box:
            first, last = points
            turn = np.arange(len(first)) == viewer.dims.displayed[-1] - viewer.dims.ndim + len(
                first
            )
            corners = [np.where(turn, last, first), np.where(turn, first, last)]
            points = np.array([first, corners[0], last, corners[1], first])
        lines = np.stack([points[:-1], np.diff(points, axis=0)], axis=1)
        if self._trail is None or self._trail not in viewer.layers:
            place = placement(case.image, case.grid)
            self._trail = Vectors(lines, name="hint", vector_style="line", opacity=1, **place)
            add_aside(viewer, self._trail, case.image, case.grid)
        self._trail.data = lines
        self._trail.edge_width = 2 / viewer.scene.camera.zoom / case.image.extent.step.min()
        self._trail.edge_color = "#56b4e9" if positive else "#e5481b"


def _pan(layer: Labels) -> Iterator[None]:
    layer.mouse_pan = True
    yield
    layer.mouse_pan = "Space" not in map(str, layer.keymap)


def _inside(case: Case, world: Any, clip: bool = False) -> np.ndarray | None:
    index = layer_index(case.image, case.grid, world).round().astype(int)
    nearest = index.clip(0, np.subtract(case.grid.shape, 1))
    return case.grid.to_scan(nearest) if clip or (nearest == index).all() else None
