"""The Clean up menu, and the limit on what the brush may paint."""

from collections.abc import Callable
from functools import partial
from math import isfinite

import numpy as np
from qtpy.QtWidgets import QDoubleSpinBox, QWidget

from napari_transgunet.editing import tidying
from napari_transgunet.editing.stack import Change
from napari_transgunet.gui import asking
from napari_transgunet.gui.parts import CTRL, column, counted, entry, menu_button, row
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.tools.bench import Bench, Spot
from napari_transgunet.gui.tools.pointer import Gesture, Pointer
from napari_transgunet.gui.wires import Wires

KEY = "W"
_DOTS = "\N{HORIZONTAL ELLIPSIS}"


class CleanUp(QWidget):
    def __init__(
        self, session: Session, bench: Bench, free_mouse: Callable[[], None], wires: Wires
    ) -> None:
        super().__init__()
        self._session, self._bench, self._free_mouse = session, bench, free_mouse
        self._pointer = Pointer(session, wires)
        self.button, menu = menu_button("Clean up", f"Tidy the selected label; {CTRL}+Z undoes it")
        actions: dict[str, tuple[str, Callable[[], None]]] = {
            "Keep the largest piece": (
                "Remove the others",
                partial(self._do, tidying.keep_largest),
            ),
            f"Remove a piece ({KEY})": (f"Click it, or point at it and press {KEY}", self._arm),
            "Fill holes": ("Those closed within a slice", partial(self._do, tidying.fill_holes)),
            "Smooth": ("Round off the outline", partial(self._do, tidying.smooth)),
            f"Grow{_DOTS}": ("Into the background", partial(self._grow, "Grow", 1)),
            f"Shrink{_DOTS}": ("From every side", partial(self._grow, "Shrink", -1)),
        }
        self.entries = {text: entry(menu, text, *rest) for text, rest in actions.items()}
        menu.addSeparator()
        self.alone = entry(menu, "On this slice only", "Else on every slice", lambda: None)
        tip = "The brush, fill and polygon then skip other values"
        self.limited = entry(menu, "Limit painting to an intensity range", tip, self._offer_limits)
        for action in (self.alone, self.limited):
            action.setCheckable(True)
        column(self.button, into=self)
        self.low, self.high = (self._spin_box(end) for end in ("lowest", "highest"))
        self.limits = row("Paint only", self.low, self.high)
        self.limits.hide()
        wires.connect(self._pointer.made, self._on_click)
        wires.connect(self._pointer.dropped, self.disarm)
        wires.callback(self._limit, None)

    def refresh(self) -> None:
        case = self._session.case
        self.button.setEnabled(bool(case and case.work))
        self.alone.setVisible(bool(case and case.scan.is_volume))
        self._apply_limits()

    def remove_under_mouse(self) -> None:
        if (index := self._pointer.index_under_mouse()) is None:
            self._bench.complained.emit(f"Point at the piece to remove, then press {KEY}.")
        else:
            self._remove(index)

    def disarm(self) -> None:
        if self._pointer.is_on:
            self._pointer.switch(False)
            self._bench.said.emit("")

    def _arm(self) -> None:
        self._free_mouse()
        self._pointer.switch(True)
        self._bench.said.emit("Click the piece to remove.")

    def _on_click(self, gesture: Gesture) -> None:
        self.disarm()
        self._remove(gesture.indices[0])

    def _remove(self, index: np.ndarray) -> None:
        if spot := self._bench.spot():
            _, ((down, across),) = spot.stack.locate(index[None])
            place, alone = (spot.number, down, across), self.alone.isChecked()
            self._run(spot, lambda: tidying.remove_piece(spot.stack, place, alone))

    def _do(self, tool: Callable[..., Change]) -> None:
        if spot := self._bench.spot():
            number = spot.number if self.alone.isChecked() else None
            self._run(spot, lambda: tool(spot.stack, spot.label, number=number))

    def _run(self, spot: Spot, change: Callable[[], Change]) -> None:
        def report(count: int) -> None:
            unit = "voxel" if spot.case.scan.is_volume else "pixel"
            self._bench.said.emit(f"{counted(count, unit)} changed.")

        in_bulk = spot.case.scan.is_volume and not self.alone.isChecked()
        self._bench.run(lambda _job: spot.edit(change(), in_bulk=in_bulk), report)
        self._bench.said.emit(f"Cleaning up{_DOTS}")

    def _grow(self, verb: str, sign: int) -> None:
        if (case := self._session.case) is None:
            return
        geometry = case.scan.geometry
        unit = "mm" if all(geometry.spacing[-2:]) else "pixels"
        usual = f"{np.ceil(min(geometry.proportions)):g}"
        if (text := asking.ask_text(f"{verb} by how many {unit}?", usual)) is None:
            return
        try:
            if not isfinite(distance := float(text.replace(",", "."))) or distance <= 0:
                raise ValueError(text)
        except ValueError:
            self._bench.complained.emit(f"{text!r} is no distance; give a number above zero.")
            return
        self._do(partial(tidying.grow, distance=sign * distance))

    def _spin_box(self, end: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox()
        box.setRange(-1e9, 1e9)
        box.setMinimumWidth(60)
        box.setToolTip(f"The {end} value that may be painted on")
        box.valueChanged.connect(lambda *_: self._apply_limits())
        return box

    def _offer_limits(self) -> None:
        """They start as the window that is shown."""
        if case := self._session.case:
            low, high = case.image.contrast_limits
            for box, value in ((self.low, low), (self.high, high)):
                box.setDecimals(max(0, 3 - int(np.floor(np.log10(high - low or 1)))))
                box.setSingleStep((high - low) / 100)
                box.setValue(value)
        self.limits.setVisible(self.limited.isChecked())
        self._apply_limits()

    def _apply_limits(self) -> None:
        low, high = sorted((self.low.value(), self.high.value()))
        self._limit((low, high) if self.limited.isChecked() else None)

    def _limit(self, limits: tuple[float, float] | None) -> None:
        for mask in self._session.keeper.masks:
            mask.limits = limits
