"""The controls that belong to one kind of view."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget
from superqt import QLabeledSlider

from napari_transgunet.gui.explain.explorer import Explorer
from napari_transgunet.gui.explain.plots import Bars
from napari_transgunet.gui.parts import Text, button, column, menu, row, switch


class LinksPanel(QWidget):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer = explorer
        self.count = QLabeledSlider(Qt.Orientation.Horizontal)
        self.count.setToolTip("How many of a patch's strongest links are drawn")
        self.count.setRange(1, 10)
        self.count.setValue(explorer.wish.links)
        self.count.valueChanged.connect(lambda count: explorer.ask(links=count))
        self.affinity = switch(
            "Heat map of all patches",
            "Colour every patch by its weight for the one under the mouse, or the last pinned",
            lambda: explorer.ask(affinity=self.affinity.isChecked()),
        )
        self.clear = button("Clear pins", "Release every pinned patch", explorer.clear_pins)
        self.clear.setMaximumWidth(100)
        how = Text("Move the mouse over the scan. Click to pin a patch, and again to release it.")
        column(how, row("Lines", self.count), row(self.affinity, self.clear), into=self)

    def refresh(self) -> None:
        self.clear.setEnabled(bool(self._explorer.pins))
        if explanation := self._explorer.explanation:
            self.count.setMaximum(max(2, explanation.most_links))


class ChannelsPanel(QWidget):
    """Channels stand in order of entropy, so that the kept ones are together."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer = explorer
        self._order = np.zeros(0, int)
        self.bars = Bars("Each channel's entropy, lowest first; click one to see it", 70)
        self.bars.picked.connect(lambda place: explorer.ask(channel=int(self._order[place])))
        self.caption = Text()
        self.kind = menu(
            "Show the channel itself, or how undecided it is at each pixel",
            lambda: explorer.ask(entropy=bool(self.kind.currentIndex())),
        )
        self.kind.addItems(["its activation", "its entropy"])
        column(self.bars, self.caption, row("Map", self.kind), into=self)

    def refresh(self) -> None:
        if (explanation := self._explorer.explanation) is None:
            return
        entropies, kept, wanted = (
            explanation.entropies,
            explanation.kept,
            self._explorer.wish.channel,
        )
        channel = int(kept[0]) if wanted is None else wanted
        self._order = np.argsort(entropies, kind="stable")
        place = self._order.tolist().index(channel)
        self.bars.show_values(entropies[self._order], np.isin(self._order, kept), place)
        fate = "one" if channel in kept else "not one"
        self.caption.say(
            f"Channel {channel} has entropy {entropies[channel]:.3f}, and is {fate} of the "
            f"{len(kept)} kept out of {len(entropies)}."
        )
