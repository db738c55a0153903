"""The strip of uncertainty along a volume, and the way to its most doubtful slices."""

import numpy as np
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.explain.plots import Bars
from napari_transgunet.gui.parts import Text, button, column
from napari_transgunet.gui.placement import show_plane, show_slice, viewed_index
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires

KEY = "U"
_MARKED_SHARE = 0.1


class DoubtStrip(QWidget):
    """Bars run as the viewer's slider does, which may be against the scan's own order."""

    def __init__(self, session: Session, wires: Wires) -> None:
        super().__init__()
        self._session = session
        self._rank = -1
        self.bars = Bars("Taller is more doubtful; click to go to a slice", 44)
        self.bars.picked.connect(self._go)
        tip = "Go to the most doubtful slice, then to the next most, and so on"
        self.button = button(f"Next most doubtful slice ({KEY})", tip, self.next_slice)
        reading = Text("Taller bars are slices where the network hesitated more.", "hint")
        column(Text("Uncertainty by slice", "heading"), reading, self.bars, self.button, into=self)
        wires.connect(session.case_changed, self._on_result)
        wires.connect(session.segmented, self._on_result)
        wires.connect(session.viewer.dims.events.point, self._point)
        wires.bind(session.viewer, KEY, self.next_slice)
        self._on_result()

    def next_slice(self) -> None:
        if len(ranked := self._ranked(self.bars.values)):
            self._rank = (self._rank + 1) % len(ranked)
            self._go(int(ranked[self._rank]))

    @staticmethod
    def _ranked(values: np.ndarray) -> np.ndarray:
        return np.argsort(-values, kind="stable")[: np.count_nonzero(~np.isnan(values))]

    def _on_result(self) -> None:
        case, values = self._session.case, np.zeros(0)
        self._rank, self._numbers = -1, np.zeros(0, int)
        if case and case.result and case.result.axis is not None:
            is_flipped = case.grid.view.axes.index(case.result.axis) in case.grid.view.flipped
            values = case.result.slice_uncertainty
            self._numbers = np.arange(len(values))[:: -1 if is_flipped else 1]
            values = values[self._numbers]
        worst = self._ranked(values)[: max(1, round(_MARKED_SHARE * len(values)))]
        self.bars.show_values(values, np.isin(np.arange(len(values)), worst), None)
        self.setVisible(bool(len(values)))
        self._point()

    def _point(self) -> None:
        case, dims = self._session.case, self._session.viewer.dims
        axis = case.result.axis if case and case.result else None
        # The sliders move to another case before that is announced.
        if case and axis is not None and len(self._numbers) and dims.ndim >= case.image.ndim:
            # Reversing is its own inverse.
            number = int(viewed_index(dims, case.image, case.grid)[axis])
            self.bars.current = int(self._numbers[min(number, len(self._numbers) - 1)])
            self.bars.update()

    def _go(self, place: int) -> None:
        case, dims = self._session.case, self._session.viewer.dims
        if case and case.result and (axis := case.result.axis) is not None:
            show_plane(dims, case.image, case.grid, axis)
            show_slice(dims, case.image, case.grid, axis, int(self._numbers[place]))
