"""The patient's sides at the edges of the canvas, and the scale bar."""

import numpy as np
from napari.components import ViewerModel
from napari.components.overlays import TextOverlay
from napari.layers import Image

from napari_transgunet.gui.grid import OPPOSITE, Grid
from napari_transgunet.gui.placement import TRANSFORMS

EDGES = ("top_center", "bottom_center", "middle_left", "middle_right")
_ALIGNED = 0.8
"""The least cosine between a screen direction and the axis whose letter it gets."""
_LOOK = {"font_size": 15, "color": "#1e90ff", "box": False}
"""Legible on black, white and tissue. A box behind a letter would have its shaders compiled again
whenever a layer is added or removed."""


class Compass:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._image: Image | None = None
        self._grid: Grid | None = None
        self._owns_scale_bar = False
        self._letters = [TextOverlay(position=edge, **_LOOK) for edge in EDGES]
        for edge, overlay in zip(EDGES, self._letters, strict=True):
            viewer.canvas.overlays[f"transgunet_{edge}"] = overlay
        viewer.dims.events.order.connect(self._update)
        viewer.dims.events.ndisplay.connect(self._update)
        viewer.scene.camera.events.orientation.connect(self._update)
        viewer.layers.events.inserted.connect(self._update)
        viewer.layers.events.removed.connect(self._update)

    def show(self, image: Image | None, grid: Grid | None) -> None:
        self._image, self._grid = image, grid
        for name in TRANSFORMS if image else ():
            getattr(image.events, name).connect(self._update)  # type: ignore[union-attr]
        self._update()

    def _update(self) -> None:
        down, right = self._directions()
        texts = (OPPOSITE.get(down, ""), down, OPPOSITE.get(right, ""), right)
        for overlay, text in zip(self._letters, texts, strict=True):
            overlay.text, overlay.visible = text, bool(text)
        known = self._is_to_scale()
        if known or self._owns_scale_bar:
            self._viewer.canvas.overlays.scale_bar.visible = self._owns_scale_bar = known

    def _shown_axes(self) -> list[int]:
        dims = self._viewer.dims
        if self._image is None or self._image not in self._viewer.layers:
            return []
        axes = [axis - (dims.ndim - self._image.ndim) for axis in dims.displayed]
        return axes if all(0 <= axis < self._image.ndim for axis in axes) else []

    def _directions(self) -> tuple[str, str]:
        """Where down and right on the screen point in the patient."""
        image, shown = self._image, self._shown_axes()
        if image is None or self._grid is None or len(shown) != 2:
            return "", ""
        origin = np.array(image.data_to_world(np.zeros(image.ndim)))
        vertical, horizontal = map(str, self._viewer.scene.camera.orientation2d)
        signs = np.array([1 if vertical == "down" else -1, 1 if horizontal == "right" else -1])
        found = ["", ""]
        for axis, letter in self._grid.letters.items():
            step = np.array(image.data_to_world(np.eye(image.ndim)[axis])) - origin
            for side, cosine in enumerate(signs * step[shown] / np.linalg.norm(step)):
                if abs(cosine) > _ALIGNED:
                    found[side] = letter if cosine > 0 else OPPOSITE[letter]
        return found[0], found[1]

    def _is_to_scale(self) -> bool:
        image, grid, shown = self._image, self._grid, self._shown_axes()
        if image is None or grid is None or not shown or self._viewer.layers.units is None:
            return False
        spacing = {grid.layer_axis(n): mm for n, mm in enumerate(grid.scan.geometry.spacing)}
        return str(image.units[-1]) == "millimeter" and all(map(spacing.get, shown))
