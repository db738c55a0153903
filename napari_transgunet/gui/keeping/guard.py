"""A failed save is written on the canvas, and the window does not close over it unasked."""

import atexit
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.components.overlays import TextOverlay
from napari.utils.notifications import show_error
from qtpy.QtCore import QEvent, QObject

from napari_transgunet.errors import InputError
from napari_transgunet.gui import asking
from napari_transgunet.projects.library import remember

if TYPE_CHECKING:
    from napari_transgunet.gui.keeping.keeper import Keeper

ELSEWHERE, DISCARD = "Save to another folder\N{HORIZONTAL ELLIPSIS}", "Close and lose them"


class Guard(QObject):
    def __init__(self, viewer: ViewerModel, keeper: Keeper) -> None:
        super().__init__()
        self._keeper = keeper
        self._discard = False
        self.banner = TextOverlay(text="NOT SAVED", position="top_left", color="#ff5c33")
        viewer.canvas.overlays["unsaved_transgunet"] = self.banner
        if window := getattr(getattr(viewer, "window", None), "_qt_window", None):
            window.installEventFilter(self)
            window.destroyed.connect(self._let_go)
            # Ctrl+C or a script's end leaves the window open. Qt's own exit handler, which runs
            # after this one, deletes the window and the timers in no fixed order.
            atexit.register(self._let_go)

    def update(self) -> None:
        problems = self._keeper.desk.problems
        if bool(problems) != self.banner.visible:
            self.banner.visible = bool(problems)
            if problems:
                show_error(problems[0].problem)

    def save_elsewhere(self) -> None:
        """Carry on in a copy of the project that cannot be saved, or else of the one in view."""
        project = next(iter(self._keeper.desk.problems), self._keeper.project)
        if project and (folder := asking.ask_folder("Choose an empty folder for the project")):
            try:
                project.save_as(Path(folder))
            except InputError as error:
                show_error(str(error))
            else:
                remember(project.folder)
            self._keeper.refresh()

    def may_close(self) -> bool:
        self._discard = False
        loose = "\n".join(self._keeper.loose.unsaved.values())
        if loose and not asking.ask(loose, "Close anyway"):
            return False
        while True:
            try:
                self._keeper.flush()
            except InputError as error:
                answer = asking.ask(
                    f"Your latest changes are not saved. {error}", ELSEWHERE, DISCARD
                )
            else:
                return True
            if answer != ELSEWHERE:
                self._discard = answer == DISCARD
                return self._discard
            self.save_elsewhere()

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        if self.may_close():
            window.event(event)  # napari asks too, and may be told to stay open
        else:
            event.ignore()
        if event.isAccepted():
            self._let_go()
        return True

    def _let_go(self) -> None:
        atexit.unregister(self._let_go)
        with suppress(InputError):  # It keeps trying, and says so if the program ends first.
            self._keeper.close(self._discard)
