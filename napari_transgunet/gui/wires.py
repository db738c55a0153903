"""Everything that ties the dock to its viewer, so that closing the dock can undo it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from napari.components import ViewerModel


class Wires(ExitStack):
    def connect(self, emitter: Any, callback: Callable[..., object]) -> None:
        """To a napari event or a psygnal signal."""
        emitter.connect(callback)
        self.callback(emitter.disconnect, callback)

    def append(self, callbacks: list[Any], callback: Callable[..., object]) -> None:
        """To one of napari's lists of mouse callbacks."""
        callbacks.append(callback)
        self.callback(callbacks.remove, callback)

    def bind(self, viewer: ViewerModel, key: str, action: Callable[[], object]) -> None:
        def press(_viewer: ViewerModel) -> None:
            action()

        viewer.bind_key(key, press, overwrite=True)
        self.callback(viewer.bind_key, key, None, overwrite=True)
