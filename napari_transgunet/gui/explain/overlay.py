"""A layer that is made when it is first drawn in, and then used again."""

from napari.components import ViewerModel
from napari.layers import Layer

from napari_transgunet.gui.placement import discard


class Overlay[L: Layer]:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._is_hidden = False
        self.layer: L | None = None

    def hide(self) -> None:
        """Until it is next drawn in. Removing it would take far longer."""
        if self.layer is not None and not self._is_hidden:
            self.layer.visible, self._is_hidden = False, True

    def remove(self) -> None:
        layer, self.layer, self._is_hidden = self.layer, None, False
        discard(self._viewer, layer)

    def _unhide(self, layer: L) -> None:
        """One that the user has hidden stays so."""
        if self._is_hidden:
            layer.visible, self._is_hidden = True, False
