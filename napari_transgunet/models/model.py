"""A trained network that segments scans."""

from collections.abc import Callable, Sequence

import numpy as np

from napari_transgunet.models.card import Card
from napari_transgunet.models.familiarity import Familiar
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.runtimes.engine import Engine
from napari_transgunet.scans.scan import Scan


class Model:
    """Get one from `load_model`. It may be used from several threads."""

    def __init__(self, card: Card, engine: Engine, familiar: Sequence[Familiar] = ()) -> None:
        self.card, self.engine, self.familiar = card, engine, familiar

    def segment(self, scan: Scan, progress: Callable[[float], None] | None = None) -> Segmentation:
        """`progress` is called with the share done, from 0 to 1, and may raise to cancel."""
        result = self.begin(scan)
        for done in result.fill():
            if progress:
                progress(done)
        return result

    def begin(self, scan: Scan) -> Segmentation:
        """An empty result, for a caller that steps through `fill` itself."""
        return Segmentation(scan, self.card, self.engine, self.familiar)

    def warm_up(self) -> None:
        """Do now what would slow the first slice down."""
        views = 1 + len(self.card.clean_up.flips)
        frames = np.zeros((views, 3, *self.card.preprocessing.size), np.float32)
        self.engine.run(frames, ["logits"])
