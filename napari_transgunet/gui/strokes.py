"""Which voxels of a Labels layer are a person's work, through undo and redo.

This is the only place that reads napari's private history, which announces neither.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from napari.layers import Labels

_MOST = 255
"""A count stops here. napari forgets a stroke long before this many could be undone."""


class Strokes:
    def __init__(self, layer: Labels, changed: Callable[[], None]) -> None:
        self._layer, self._changed = layer, changed
        self._by_model = False
        self._models_steps: WeakValueDictionary[int, np.ndarray] = WeakValueDictionary()
        self.reset()
        layer.events.paint.connect(self._on_paint)
        layer.events.data.connect(self._on_new_data)
        layer.undo = partial(self._replay, layer.undo, "_undo_history", -1)
        layer.redo = partial(self._replay, layer.redo, "_redo_history", 1)

    def reset(self, edited: np.ndarray | None = None) -> None:
        """Start from the data as it is, with nothing to undo."""
        self._layer._reset_history()
        self._seen = np.array(self._layer.data)
        self._counts = np.zeros(self._seen.shape, np.uint8)
        if edited is not None:
            self._counts[edited] = 1

    def edited(self, where: Any = ...) -> np.ndarray:
        """Also true where a script or a stroke in progress changed the data with no event."""
        return (self._counts[where] > 0) | (self._layer.data[where] != self._seen[where])

    @contextmanager
    def by_model(self) -> Iterator[None]:
        """Changes made inside are one undo step, and nobody's work."""
        with self._layer.block_history():
            pass  # closes the part of a stroke that has been drawn so far
        self._by_model = True
        try:
            with self._layer.block_history():
                yield
        finally:
            self._by_model = False

    def _on_paint(self, event: Any) -> None:
        if self._by_model:
            self._models_steps.update({id(atom[1]): atom[1] for atom in event.value})
        self._count(event.value, 1)

    def _on_new_data(self) -> None:
        self.reset(self.edited() if self._layer.data.shape == self._seen.shape else None)
        self._changed()

    def _replay(self, replay: Callable[[], None], history: str, sign: int) -> None:
        if steps := getattr(self._layer, history):
            step = steps[-1]
            replay()
            self._count(step, sign)

    def _count(self, step: list[Any], sign: int) -> None:
        for atom in step:
            boxed = hasattr(atom, "slice_key")
            where = atom.slice_key if boxed else atom[0]
            inside = atom.mask if boxed and atom.mask is not None else True
            self._seen[where] = np.where(inside, self._layer.data[where], self._seen[where])
            if boxed or id(atom[1]) not in self._models_steps:
                counts = self._counts[where].astype(np.int16) + sign * inside
                self._counts[where] = counts.clip(0, _MOST)
        self._changed()
