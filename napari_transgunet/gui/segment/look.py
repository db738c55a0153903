"""Outline and fill. napari draws one or the other, so both at once take a second layer."""

from napari.layers import Labels

from napari_transgunet.gui.layers import FILL_OPACITY, assign
from napari_transgunet.gui.mask_layer import MaskLayer
from napari_transgunet.gui.placement import add_aside, discard, outline_width, placement
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires


class Look:
    def __init__(self, session: Session, wires: Wires) -> None:
        self._session = session
        self._fill, self._outline = True, False
        self._makes_way = False
        self._twin: Labels | None = None
        self._twins_wires = Wires()
        for signal in (session.case_changed, session.mask_added, session.mask_removed):
            wires.connect(signal, self._apply)
        wires.connect(session.viewer.dims.events.ndisplay, self._apply)  # 3D has no outlines
        wires.callback(self._drop_twin)

    def set(self, fill: bool, outline: bool) -> None:
        self._fill, self._outline = fill, outline
        self._apply()

    def make_way(self, wanted: bool) -> None:
        """Only outlines, for as long as a map is shown beneath them."""
        if wanted != self._makes_way:
            self._makes_way = wanted
            self._apply()

    def _apply(self) -> None:
        self._drop_twin()
        viewer, case = self._session.viewer, self._session.case
        if case is None or case.mask is None or case.mask.layer not in viewer.layers:
            return
        layer = case.mask.layer
        fill = self._fill and not self._makes_way
        outline = (self._outline or self._makes_way) and viewer.dims.ndisplay == 2
        width = outline_width(case.grid)
        contour = width if outline and not fill else 0
        opacity = 1 if contour else FILL_OPACITY * (0.6 if outline and fill else 1)
        is_visible = self._fill or self._outline
        assign(layer, {"visible": is_visible, "contour": contour, "opacity": opacity})
        if outline and fill:
            place = placement(case.image, case.grid)
            self._twin = Labels(layer.data, name="outline", opacity=1, **place)
            self._twin.contour = width
            add_aside(viewer, self._twin, case.image, case.grid)
            self._mirror(case.mask, self._twin)

    def _mirror(self, mask: MaskLayer, twin: Labels) -> None:
        def restyle(*_event: object) -> None:
            twin.colormap, twin.visible = mask.layer.colormap, mask.layer.visible

        def redraw(*_event: object) -> None:
            if twin.data is not mask.layer.data:
                twin.data = mask.layer.data
            twin.refresh(thumbnail=False, extent=False)

        events = mask.layer.events
        for emitter in (events.colormap, events.visible):
            self._twins_wires.connect(emitter, restyle)
        for emitter in (events.labels_update, mask.changed):
            self._twins_wires.connect(emitter, redraw)
        restyle()

    def _drop_twin(self) -> None:
        twin, self._twin = self._twin, None
        self._twins_wires.close()
        discard(self._session.viewer, twin)
