"""Patches and the lines to those that they drew on, as one Vectors layer."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Vectors
from napari.utils.colormaps.standardize_color import transform_color

from napari_transgunet.gui.explain.overlay import Overlay
from napari_transgunet.gui.placement import add_aside, placement
from napari_transgunet.gui.session import Case
from napari_transgunet.models.explanation import Patch

_PEN_PIXELS = 1.3
_MOST_STRANDS = 5
_SHADOW = np.array([0, 0, 0, 1], np.float32)
_END_MARK = 0.35
"""The size of the box at a line's far end, as a share of a patch."""


def segments(patch: Patch, count: int, pen: float) -> np.ndarray:
    """(N, 2, ndim) ends on the scan's grid: the outline, then each link's line and end mark.

    A Vectors layer has one width but redraws far faster than Shapes, so a thicker line is
    several strands side by side.
    """
    outline = np.stack([patch.corners, np.roll(patch.corners, -1, axis=0)], axis=1)
    sides = outline[:2, 1] - outline[:2, 0]
    across, down = sides / np.linalg.norm(sides, axis=1, keepdims=True)
    parts = [outline]
    for end, weight in zip(patch.linked[:count], patch.weights[:count], strict=True):
        line = np.array([patch.centre, end])
        step = (end - patch.centre) / np.linalg.norm(end - patch.centre)
        normal = (step @ across) * down - (step @ down) * across
        strands = 1 + round((_MOST_STRANDS - 1) * float(weight) ** 2)
        offsets = (np.arange(strands) - (strands - 1) / 2) * pen * 0.3
        parts += [line + offsets[:, None, None] * normal]
        parts += [end + (outline - patch.centre) * _END_MARK]
    return np.concatenate(parts)


class LinesLayer(Overlay[Vectors]):
    def show(self, case: Case, patches: Sequence[tuple[Patch, str]], count: int) -> None:
        """Each patch in its colour, with its `count` nearest links."""
        if not patches:
            self.blank()
            return
        pen = _PEN_PIXELS / self._viewer.scene.camera.zoom / self._pixel(case)
        drawn = [segments(patch, count, pen) for patch, _ in patches]
        ends = case.grid.to_layer(np.concatenate(drawn))
        vectors = np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1)
        colours = transform_color([colour for _, colour in patches])
        colours = np.repeat(colours, list(map(len, drawn)), axis=0)
        # A shadow keeps a pale line visible on bright tissue.
        shadows = vectors.copy()
        shadows[:, 0, self._shown()] += 0.7 * pen
        vectors = np.concatenate([shadows, vectors])
        colours = np.concatenate([colours * _SHADOW, colours])
        if self.layer is None or self.layer not in self._viewer.layers:
            self.layer = Vectors(
                vectors,
                name="patch links",
                vector_style="line",
                edge_width=pen,
                edge_color=colours,
                opacity=1,
                blending="translucent_no_depth",
                **placement(case.image, case.grid),
            )
            add_aside(self._viewer, self.layer, case.image, case.grid)
            self._unhide(self.layer)
            return
        if self.layer.edge_width != pen:
            self.layer.edge_width = pen
        self.layer.data = vectors
        self._unhide(self.layer)
        if not np.array_equal(self.layer.edge_color, colours):
            self.layer.edge_color = colours

    def blank(self) -> None:
        if self.layer is not None and len(self.layer.data):
            self.layer.data = self.layer.data[:0]

    def _shown(self) -> np.ndarray:
        """The displayed axes, counted from the last, as all layers share them."""
        return np.subtract(self._viewer.dims.displayed, self._viewer.dims.ndim)

    def _pixel(self, case: Case) -> float:
        """The side of a pixel in the viewer's world."""
        factors = case.image.downsample_factors[case.grid.level][: case.image.ndim]
        return float(np.mean((case.image.extent.step * factors)[self._shown()]))
