"""What the Explain tab shows, kept on the slice in view. It holds no widget."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from napari_transgunet.gui.explain.heat import Heat, HeatLayer
from napari_transgunet.gui.explain.lines import LinesLayer
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.placement import layer_index, viewed_axis, viewed_index
from napari_transgunet.gui.session import Case, Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.models.explanation import Explanation, Patch
from napari_transgunet.models.maps import CHANNELS, LINKS, MAPS, Legend
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.scans.labels import Label

CHANNEL_VIEW = "channels"
_FIRST_VIEW = "uncertainty"
_HOVER = "#ffffff"


def views(result: Segmentation) -> dict[str, Legend]:
    """What this result's network offers."""
    links = {result.links: LINKS[result.links]} if result.links else {}
    channels = {CHANNEL_VIEW: CHANNELS} if result.has_channels else {}
    return {name: MAPS[name] for name in result.maps} | links | channels


@dataclass(frozen=True)
class Wish:
    view: str = ""
    position: int | None = None
    """Of the label whose probability is shown; None for any."""
    channel: int | None = None
    """None for the one of lowest entropy."""
    entropy: bool = False
    """Whether a channel is shown by its entropy."""
    links: int = 5
    affinity: bool = False


class Explorer:
    changed = Signal()
    failed = Signal(str)

    def __init__(self, session: Session, wires: Wires) -> None:
        self._session, viewer = session, session.viewer
        self.heat_layer, self.lines_layer = HeatLayer(viewer), LinesLayer(viewer)
        self.wish = Wish()
        self.result: Segmentation | None = None
        self.slice: int | None = None
        """Along `result.axis`, and 0 for a picture. None while nothing can be drawn."""
        self.explanation: Explanation | None = None
        self.heat: Heat | None = None
        self._pins: defaultdict[int | None, list[Patch]] = defaultdict(list)
        self._hovered: Patch | None = None
        self._is_on = False
        self._job: Job | None = None
        dims = viewer.dims.events
        for signal in (session.case_changed, session.segmented, dims.point, dims.order):
            wires.connect(signal, self._follow)
        wires.connect(dims.ndisplay, self._follow)
        wires.connect(viewer.scene.camera.events.zoom, self._draw_lines)
        wires.append(viewer.mouse_move_callbacks, self._on_move)
        wires.append(viewer.mouse_drag_callbacks, self._on_press)
        wires.callback(self._close)

    @property
    def pins(self) -> list[Patch]:
        return self._pins[self.slice]

    def switch(self, on: bool) -> None:
        """While it is off, it draws nothing and runs no network."""
        self._is_on = on
        self._follow()
        self._free_mouse()

    def ask(self, **changes: Any) -> None:
        self.wish = replace(self.wish, **changes)
        if "view" in changes:
            self._free_mouse()
        self._fetch()

    def hover(self, world: Any) -> None:
        patch = self._patch_at(world)
        if (patch and patch.number) != (self._hovered and self._hovered.number):
            self._hovered = patch
            self._draw_links()

    def pin(self, world: Any) -> None:
        """Pin the patch here, or release it if it is pinned."""
        if patch := self._patch_at(world):
            others = [pin for pin in self.pins if pin.number != patch.number]
            self.pins[:] = others if len(others) < len(self.pins) else [*others, patch]
            self._draw_links()
            self.changed.emit()

    def clear_pins(self) -> None:
        self._pins.clear()
        self._draw_links()
        self.changed.emit()

    def _free_mouse(self) -> None:
        """The tab invites a click, which with the brush in hand would change the mask."""
        case = self._session.case
        if self._is_on and self.wish.view in LINKS and case and case.mask:
            case.mask.layer.mode = "pan_zoom"

    def _follow(self) -> None:
        case = self._session.case
        result = case.result if case else None
        number = self._slice_in_view(case, result) if case and result and self._is_on else None
        if result is self.result and number == self.slice:
            return
        if result is not self.result:
            self._pins.clear()
            if result:
                view = self.wish.view if self.wish.view in views(result) else _FIRST_VIEW
                self.wish = replace(self.wish, view=view, position=None, channel=None)
        stale = result is not self.result or number is None
        self.result, self.slice = result, number
        self.explanation = self.heat = self._hovered = None
        if stale:
            self._remove_layers()
        else:
            self.heat_layer.blank()
            self.lines_layer.blank()
        self._fetch()

    def _slice_in_view(self, case: Case, result: Segmentation) -> int | None:
        dims = self._session.viewer.dims
        if dims.ndim < case.image.ndim or dims.ndisplay == 3:
            return None
        if result.axis is None:
            return 0
        if viewed_axis(dims, case.image, case.grid) != result.axis:
            return None
        return int(viewed_index(dims, case.image, case.grid)[result.axis])

    def _fetch(self) -> None:
        """One job at a time, so that scrolling queues nothing."""
        if self._job is None and self.result and self.slice is not None:
            asked = (self.result, self.slice, self.wish)
            self._job = Job(lambda _job: _compute(*asked), partial(self._draw, asked), self._fail)
        self.changed.emit()

    def _fail(self, message: str) -> None:
        self._job = None
        self.failed.emit(message)

    def _draw(self, asked: tuple[Any, ...], found: tuple[Explanation, Heat | None]) -> None:
        self._job = None
        if asked != (self.result, self.slice, self.wish):
            self._fetch()
            return
        self.explanation, heat = found
        if heat:
            self.lines_layer.hide()
            self._draw_heat(heat)
        else:
            self._draw_heat(None)
            self._draw_links()
        self.changed.emit()

    def _draw_heat(self, heat: Heat | None) -> None:
        self.heat = heat
        if heat and self._session.case and self.result:
            self.heat_layer.show(self._session.case, self.result.axis, heat)
        else:
            self.heat_layer.hide()

    def _draw_links(self) -> None:
        if self.explanation is None or self.wish.view not in LINKS:
            return
        self._draw_lines()
        if self.wish.affinity:
            if patch := self._hovered or next(reversed(self.pins), None):
                self._draw_heat(Heat.of(self.explanation.affinity(patch), LINKS[self.wish.view]))
            else:
                self.heat_layer.blank()

    def _draw_lines(self) -> None:
        if self.explanation and self.wish.view in LINKS and self._session.case:
            patches = [(pin, Label.numbered(n).colour) for n, pin in enumerate(self.pins, 1)]
            if self._hovered and all(pin.number != self._hovered.number for pin in self.pins):
                patches.append((self._hovered, _HOVER))
            self.lines_layer.show(self._session.case, patches, self.wish.links)

    def _patch_at(self, world: Any) -> Patch | None:
        case = self._session.case
        if case is None or self.explanation is None or self.wish.view not in LINKS:
            return None
        return self.explanation.patch(case.grid.to_scan(layer_index(case.image, case.grid, world)))

    def _on_move(self, _viewer: object, event: Any) -> None:
        if not event.is_dragging:
            self.hover(event.position)

    def _on_press(self, viewer: Any, event: Any) -> Any:
        """A click pins. A drag pans, and a click with a tool belongs to the tool."""
        start, active = np.array(event.pos), viewer.layers.selection.active
        is_click = event.button == 1 and (active is None or active.mouse_pan)
        yield
        while event.type == "mouse_move":
            is_click = is_click and np.abs(event.pos - start).max() < 4
            yield
        if is_click:
            self.pin(event.position)

    def _close(self) -> None:
        if self._job:
            self._job.cancel()
        self._is_on, self.slice, self.explanation = False, None, None
        self._remove_layers()

    def _remove_layers(self) -> None:
        if overlays := [x for x in (self.heat_layer, self.lines_layer) if x.layer is not None]:
            with self._session.viewer.layers.batched_update():  # Each removal collects garbage.
                for overlay in overlays:
                    overlay.remove()


def _compute(result: Segmentation, number: int, wish: Wish) -> tuple[Explanation, Heat | None]:
    explanation = result.explain(number)
    if wish.view in LINKS:
        return explanation, None
    if wish.view == CHANNEL_VIEW:
        channel = int(explanation.kept[0]) if wish.channel is None else wish.channel
        return explanation, Heat.of(explanation.channel(channel)[wish.entropy], CHANNELS)
    return explanation, Heat.of(explanation.map(wish.view, wish.position), MAPS[wish.view])
