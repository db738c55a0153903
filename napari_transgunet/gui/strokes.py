"""Hearing of each whole stroke on a Labels layer, with every voxel that it covered.

napari's paint event may come before the data changes, and leaves out the voxels that had the
label already. This is the only place that reaches into its private painting methods.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels


class Stroke(NamedTuple):
    points: np.ndarray
    """(N, ndim) indices of the layer, in the order of painting. They may repeat."""
    before: np.ndarray
    after: np.ndarray


def defer_tools(layer: Labels) -> None:
    """For a layer that is about to be added. Building what these two tools draw is a third of
    that work, so it waits until one is picked up."""
    for tool in (layer._overlays["polygon"], layer._overlays["brush_stroke"]):
        tool.visible = False
        tool.events.enabled.connect(lambda _event, tool=tool: setattr(tool, "visible", True))


def is_drawing(layer: Labels) -> bool:
    """Whether a drag, a stroke or a polygon has been begun and not ended."""
    return bool(layer._mouse_drag_gen or layer._block_history or layer._overlays["polygon"].points)


class Strokes:
    def __init__(self, layer: Labels, finished: Callable[[Stroke], None]) -> None:
        self._layer, self.finished = layer, finished
        self._dabs: list[Stroke] = []
        self._hooks: dict[str, Callable[..., None]] = {
            "_paint_region_with_mask": self._paint,
            "paint_polygon": self._polygon,
            "data_setitem": self._set,
            "_commit_staged_history": self._commit,
            "_abort_stroke": self._abort,
        }
        for name, hook in self._hooks.items():
            setattr(layer, name, partial(hook, getattr(layer, name)))

    def finish(self) -> None:
        """Hand over what has been drawn so far."""
        if dabs := self._dabs:
            self._dabs = []
            self.finished(Stroke(*map(np.concatenate, zip(*dabs, strict=True))))

    def forget(self) -> None:
        """Empty napari's own history, for a layer whose steps are kept elsewhere."""
        self._layer._undo_history.clear()
        self._layer._redo_history.clear()

    def detach(self) -> None:
        self.finish()
        for name in self._hooks:
            vars(self._layer).pop(name, None)
        self._hooks.clear()
        del self.finished  # Its owner may hold a whole scan, which a cycle would keep in memory.

    def _paint(
        self,
        paint: Any,
        box: tuple[slice, ...],
        brush: np.ndarray,
        id: int,
        *rest: Any,
        **more: Any,
    ) -> None:
        before = np.array(self._layer.data[box])
        paint(box, brush, id, *rest, **more)
        covered = brush.reshape(before.shape) & (np.asarray(self._layer.data[box]) == id)
        points = np.argwhere(covered) + [part.start for part in box]
        self._add(Stroke(points, before[covered], np.full(len(points), id)))

    def _polygon(self, paint: Any, points: Any, *rest: Any, **more: Any) -> None:
        """napari shows the nearest slice but truncates a polygon's, so that one drawn at
        4.9999 would land on slice 4."""
        corners = np.array(points, float)
        across = np.delete(np.arange(self._layer.ndim), self._layer._get_dims_to_paint())
        corners[:, across] = corners[:, across].round()
        paint(corners, *rest, **more)

    def _set(self, write: Any, indices: Any, *rest: Any, **more: Any) -> None:
        data = self._layer.data
        before = np.array(data[indices])
        write(indices, *rest, **more)
        self._add(Stroke(np.column_stack(indices) % data.shape, before, np.array(data[indices])))

    def _add(self, dab: Stroke) -> None:
        if len(dab.points):
            self._dabs.append(dab)
        if not self._layer._block_history:
            self.finish()

    def _commit(self, commit: Callable[[], None]) -> None:
        commit()
        self.finish()

    def _abort(self, abort: Callable[[], None]) -> None:
        self._dabs = []
        abort()
