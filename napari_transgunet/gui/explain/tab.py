"""Why the mask is what it is, drawn on the slice in view."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from napari.utils.notifications import show_error, show_info
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QFileDialog, QSlider, QWidget

from napari_transgunet.gui.explain.doubts import DoubtStrip
from napari_transgunet.gui.explain.explorer import CHANNEL_VIEW, Explorer, views
from napari_transgunet.gui.explain.heat import FADING, OPACITY
from napari_transgunet.gui.explain.panels import ChannelsPanel, LinksPanel
from napari_transgunet.gui.explain.plots import ColourBar
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, button, column, menu, row
from napari_transgunet.gui.placement import show_plane
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.wires import Wires
from napari_transgunet.models.maps import LINKS, MAPS
from napari_transgunet.models.segmentation import Segmentation
from napari_transgunet.scans.blanking import Blank

_EMPTY = (
    "This tab shows why the model drew what it did. Click Segment in the Segment tab first; your "
    "corrections are kept."
)


class ExplainTab(QWidget):
    drawing = Signal(bool)
    """Whether anything is drawn over the scan."""

    def __init__(self, session: Session, wires: Wires) -> None:
        super().__init__()
        self._session = session
        self.blanks: Callable[[], Sequence[Blank]] = tuple
        """Gives the areas of the scan in view that no saved figure may show."""
        self._listed: Segmentation | None = None
        wires.callback(self._unplug)
        self.explorer = Explorer(session, wires)
        self._build(wires)
        self._is_plugged = True
        wires.connect(self.explorer.changed, self._refresh)
        wires.connect(self.explorer.failed, show_error)
        self._refresh()

    def _build(self, wires: Wires) -> None:
        explorer = self.explorer
        self.empty = Text(_EMPTY)
        self.view = menu("What to draw on the scan", lambda: self.choose(self.view.currentData()))
        self.reading = Text(role="hint")
        self.structure = menu(
            "Whose probability is shown",
            lambda: explorer.ask(position=self.structure.currentData()),
        )
        self._structure = row("Of", self.structure)
        self.links, self.channels = LinksPanel(explorer), ChannelsPanel(explorer)
        self.bar, self.opacity = ColourBar(), QSlider(Qt.Orientation.Horizontal)
        self.opacity.setToolTip("How much of the scan the map hides")
        self.opacity.setRange(0, 100)
        self.opacity.valueChanged.connect(
            lambda value: explorer.heat_layer.set_opacity(value / 100)
        )
        self.opacity.setValue(round(100 * OPACITY))
        self._scale = column(self.bar, row("Opacity", self.opacity))
        self.turn_button = button("Show those slices", "Turn the viewer", self._turn)
        aside = Text("Maps exist only for the slices that the model works on.", "warning")
        self._aside = column(aside, self.turn_button)
        self.doubts = DoubtStrip(self._session, wires)
        tip = "Save this slice's image, the model's mask, the map and the pinned patches"
        self.figure_button = button("Save figure\N{HORIZONTAL ELLIPSIS}", tip, self._ask_path)
        self.saving = Text(role="hint")
        self._controls = column(self._structure, self.links, self.channels, self._scale)
        top = (row("Show", self.view), self.reading, self._aside)
        self._body = column(*top, self._controls, self.doubts, self.figure_button, self.saving)
        column(self.empty, self._body, into=self)

    def choose(self, view: str) -> None:
        self.explorer.ask(view=view)

    def save_figure(self, path: Path) -> None:
        explorer, case = self.explorer, self._session.case
        if case is None or explorer.result is None:
            return
        options = {
            "slice": explorer.slice,
            "pins": [pin.centre.tolist() for pin in explorer.pins],
            "map_name": explorer.wish.view if explorer.wish.view in MAPS else None,
            "links": explorer.wish.links,
            "window": tuple(case.image.contrast_limits),
            "blanks": self.blanks(),
        }
        self.saving.say("Saving the figure\N{HORIZONTAL ELLIPSIS}")
        Job(
            partial(_save, explorer.result, path, options),
            lambda _: self._end_saving(show_info, f"Saved {path}"),
            partial(self._end_saving, show_error),
        )

    def showEvent(self, _event: QShowEvent | None) -> None:
        if self._is_plugged:
            self.explorer.switch(True)

    def hideEvent(self, _event: QHideEvent | None) -> None:
        if self._is_plugged:
            self.explorer.switch(False)

    def _end_saving(self, show: Callable[[str], None], outcome: str) -> None:
        show(outcome)
        if self._is_plugged:
            self.saving.say("")

    def _unplug(self) -> None:
        self._is_plugged = False

    def _refresh(self) -> None:
        explorer = self.explorer
        result, view, heat = explorer.result, explorer.wish.view, explorer.heat
        self.drawing.emit(explorer.slice is not None)
        self.empty.setVisible(result is None)
        self._body.setVisible(result is not None)
        if result is not self._listed:
            self._list(result)
        if result is None:
            return
        legend = views(result)[view]
        self.view.setCurrentIndex(self.view.findData(view))
        self.reading.say(legend.reading)
        self._aside.setVisible(explorer.slice is None)
        self._controls.setVisible(explorer.slice is not None)
        self.figure_button.setEnabled(explorer.slice is not None)
        self._structure.setVisible(view == "probability" and len(result.card.labels) > 1)
        self._scale.setVisible(view not in LINKS or explorer.wish.affinity)
        for panel, applies in ((self.links, view in LINKS), (self.channels, view == CHANNEL_VIEW)):
            panel.setVisible(applies)
            if applies:
                panel.refresh()
        if view in LINKS:
            self.bar.show_scale(FADING, (0, 1), legend)
        elif heat:
            self.bar.show_scale(heat.colours, heat.limits, heat.legend)

    def _list(self, result: Segmentation | None) -> None:
        self._listed = result
        self.view.clear()
        self.structure.clear()
        if result:
            for name, legend in views(result).items():
                self.view.addItem(legend.title, name)
            self.structure.addItem("any structure")
            for position, label in enumerate(result.card.labels):
                self.structure.addItem(label.name, position)

    def _turn(self) -> None:
        if (case := self._session.case) and case.result:
            show_plane(self._session.viewer.dims, case.image, case.grid, case.result.axis)

    def _ask_path(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self, "Save the figure", "figure.png", "Figure (*.png *.pdf *.svg)"
        )
        if name:
            self.save_figure(Path(name))


def _save(result: Segmentation, path: Path, options: dict, _job: Job) -> None:
    from napari_transgunet.models.figure import save_figure  # matplotlib is slow to import

    save_figure(result, path, **options)
