"""The row of correcting tools, with what each has to say below it."""

from collections.abc import Callable

from qtpy.QtGui import QHideEvent
from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.parts import Text, column, row
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.tools import cleaning, clicking, through
from napari_transgunet.gui.tools.bench import Bench
from napari_transgunet.gui.wires import Wires


class Tools(QWidget):
    def __init__(
        self,
        session: Session,
        complain: Callable[[str], None],
        chosen: Callable[[], list[int]],
        wires: Wires,
    ) -> None:
        super().__init__()
        self._session = session
        bench = self._bench = Bench(session, wires)
        self.click = clicking.ClickTool(session, bench, wires)
        self.slices = through.SliceTools(session, bench, chosen, wires)
        self.clean = cleaning.CleanUp(session, bench, self.click.stop, wires)
        self.click.button.pressed.connect(self.clean.disarm)
        self.status = Text(role="hint")
        below = (self.click.hint, self.clean.limits, self.slices.preview, self.status)
        column(row(self.click, self.slices, self.clean), *below, into=self)
        wires.connect(bench.said, self.status.say)
        wires.connect(bench.complained, complain)
        wires.connect(session.case_changed, self._forget)
        self.keys: dict[str, Callable[[], None]] = {
            clicking.KEY: self.click.button.click,
            through.KEY: self.slices.carry.trigger,
            cleaning.KEY: self.clean.remove_under_mouse,
        }

    def refresh(self) -> None:
        self.setVisible(self._session.case is not None)
        for part in (self.click, self.slices, self.clean):
            part.refresh()

    def hideEvent(self, _event: QHideEvent | None) -> None:
        self.clean.disarm()

    def hindrance(self) -> str:
        """Why the mask in view cannot be accepted just now, if it cannot."""
        if self._bench.is_busy:
            return "A tool is still at work; look at its result, then accept."
        return "Keep or drop the yellow outline first." * self.slices.preview.isVisibleTo(self)

    def _forget(self) -> None:
        self.clean.disarm()
        self.status.say("")
