"""One slice's map, as a layer between the scan and its mask."""

from typing import NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from napari.utils.colormaps import Colormap, ensure_colormap

from napari_transgunet.gui.explain.overlay import Overlay
from napari_transgunet.gui.placement import add_aside, placement
from napari_transgunet.gui.session import Case
from napari_transgunet.models.maps import Legend

_VIRIDIS = ensure_colormap("viridis").map(np.linspace(0, 1, 33))
_FADE = np.linspace(0, 1, 33)[:, None] * 4
SOLID = Colormap(_VIRIDIS, name="viridis, solid")
FADING = Colormap(np.hstack([_VIRIDIS[:, :3], _FADE.clip(0, 1)]), name="viridis, fading")
OPACITY = 0.6
_FENCE = 3
"""Interquartile ranges from the quartiles, beyond which a value gets the end colour."""


class Heat(NamedTuple):
    values: np.ndarray
    """A plane of the scan's grid. What is NaN is not drawn."""
    legend: Legend
    limits: tuple[float, float]

    @classmethod
    def of(cls, values: np.ndarray, legend: Legend) -> Heat:
        if not legend.relative or not (seen := values[values > 0]).size:
            return cls(values, legend, (0.0, 1.0))
        # The frame's padded edge is often far off the rest, and would take up the whole scale.
        lower, upper = np.percentile(seen[:: max(1, seen.size // 20_000)], [25, 75]).tolist()
        reach = _FENCE * (upper - lower) or 1
        low, high = max(float(seen.min()), lower - reach), min(float(seen.max()), upper + reach)
        return cls(np.where(values > 0, values, np.nan), legend, (low, max(high, low + 1e-4)))

    @property
    def colours(self) -> Colormap:
        return SOLID if self.legend.relative else FADING


class HeatLayer(Overlay[Image]):
    """Its data is one plane repeated without a copy, so changing slice moves no layer."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self._opacity = OPACITY
        self._plane = np.zeros(0, np.float32)

    def show(self, case: Case, axis: int | None, heat: Heat) -> None:
        values = heat.values if axis is None else np.expand_dims(heat.values, axis)
        plane = case.grid.view.apply(values)
        if self.layer is None or self.layer not in self._viewer.layers:
            self._plane = np.array(plane, np.float32, order="C")
            self.layer = Image(
                np.broadcast_to(self._plane, case.grid.shape),
                rgb=False,
                name=heat.legend.title,
                colormap=heat.colours,
                contrast_limits=heat.limits,
                opacity=self._opacity,
                **placement(case.image, case.grid),
            )
            add_aside(self._viewer, self.layer, case.image, case.grid, on_top=False)
            self._unhide(self.layer)
            return
        self._plane[...] = plane
        if self.layer.name != heat.legend.title:
            self.layer.name, self.layer.colormap = heat.legend.title, heat.colours
        if tuple(self.layer.contrast_limits) != heat.limits:
            self.layer.contrast_limits = heat.limits
        self._unhide(self.layer)
        self.layer.refresh(thumbnail=False, extent=False)

    def blank(self) -> None:
        """At once when the slice changes, so that no slice is seen under another's map."""
        if self.layer is not None and not np.isnan(self._plane).all():
            self._plane[...] = np.nan
            self.layer.refresh(thumbnail=False, extent=False)

    def set_opacity(self, opacity: float) -> None:
        self._opacity = opacity
        if self.layer is not None:
            self.layer.opacity = opacity
