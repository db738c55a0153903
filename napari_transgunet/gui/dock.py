"""The dock: a tab for each step of the loop."""

import napari
from qtpy.QtCore import QCoreApplication, QEvent, QSize
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from napari_transgunet.gui.explain.tab import ExplainTab
from napari_transgunet.gui.parts import Text, column, page
from napari_transgunet.gui.review.project_bar import ProjectBar
from napari_transgunet.gui.review.tab import ReviewTab
from napari_transgunet.gui.segment.tab import SegmentTab
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.gui.style import style_sheet
from napari_transgunet.gui.train.tab import TrainTab
from napari_transgunet.gui.warming import warm
from napari_transgunet.gui.wires import Wires

NOTICE = "A research tool, not a medical device."


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.session, self.shelf, self.wires = Session.of(napari_viewer), Shelf(), Wires()
        self.segment = SegmentTab(self.session, self.shelf, self.wires)
        self.tabs = QTabWidget()
        self.tabs.addTab(page(self.segment), "Segment")
        self.explain = ExplainTab(self.session, self.wires)
        self.explain.drawing.connect(self.segment.masks.look.make_way)
        self.tabs.addTab(page(self.explain), "Explain")
        self.explain.blanks = self.session.keeper.blanks
        self.review = ReviewTab(self.session, self.shelf, self.segment.picker, self.wires)
        place = self.tabs.addTab(page(self.review, fill=True), "Review")
        self.review.wanted.connect(lambda: self.tabs.setCurrentIndex(place))
        self.train = TrainTab(
            self.session, self.shelf, self.segment.picker, self.review, self.wires
        )
        self.tabs.addTab(page(self.train), "Train")
        self.project = ProjectBar(self.session.keeper, self.wires)
        notice = Text(NOTICE, "hint")
        notice.setContentsMargins(8, 0, 8, 4)
        column(self.tabs, self.project, notice, into=self)
        self.setMinimumWidth(320)
        self.setMaximumWidth(380)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._restyle()
        self.wires.connect(self.session.viewer.events.theme, self._restyle)
        warm(self.session)
        wires = self.wires
        self.destroyed.connect(lambda *_: wires.close())
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(self._unplug)

    def sizeHint(self) -> QSize:
        return QSize(340, 600)

    def changeEvent(self, event: QEvent) -> None:
        # napari closes a dock by taking its widget out, which sends no close event.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._unplug()
        super().changeEvent(event)

    def _unplug(self) -> None:
        self.wires.close()

    def _restyle(self) -> None:
        self.setStyleSheet(style_sheet(self.session.viewer.theme))
