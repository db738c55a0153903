"""Which project is open and whether all is saved, below every tab."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui import asking
from napari_transgunet.gui.keeping.guard import ELSEWHERE
from napari_transgunet.gui.keeping.keeper import Keeper
from napari_transgunet.gui.parts import Text, button, column, entry, menu_button, plain_tip, row
from napari_transgunet.gui.wires import Wires
from napari_transgunet.projects import versions
from napari_transgunet.projects.library import recent_projects, title_of

_NONE = "With no project open, your first edit goes to a default project in your data folder"
_RECENT = 8


class ProjectBar(QWidget):
    def __init__(self, keeper: Keeper, wires: Wires) -> None:
        super().__init__()
        self._keeper = keeper
        self.button, self.menu = menu_button("", _NONE)
        self.button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.menu.aboutToShow.connect(self._list)
        self.state = Text("No edits", "hint")
        self.state.setToolTip("Every change is saved by itself")
        self.state.setFixedWidth(88)
        self.state.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.problem, self.refusal = Text(role="alarm"), Text(role="warning")
        tip = "Copy the project, with all that is not saved, and carry on in the copy"
        self.rescue = button(ELSEWHERE, tip, keeper.guard.save_elsewhere)
        column(self.problem, self.rescue, self.refusal, row(self.button, self.state), into=self)
        self.setContentsMargins(8, 0, 8, 0)
        wires.connect(keeper.changed, self._update)
        self._update()

    def open(self, folder: Path | None, create: bool = False) -> None:
        """None closes the project."""
        try:
            self._keeper.flush()
            self._keeper.choose(self._keeper.desk.open(folder, create) if folder else None)
            if project := self._keeper.project:
                versions.checked_current(project)  # Else another model would silently stand in.
        except InputError as error:
            self.refusal.say(str(error))
        else:
            self.refusal.say("")

    def _update(self) -> None:
        keeper, project, work = self._keeper, self._keeper.project, self._keeper.work
        title = f"Project: {title_of(project.folder)}" if project else "No project open"
        title = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 200)
        self.button.setText(title.replace("&", "&&"))
        self.button.setToolTip(plain_tip(str(project.folder) if project else _NONE))
        failures = [str(project.problem) for project in keeper.desk.problems]
        problems = [*failures, *keeper.loose.unsaved.values()]
        self.problem.say("\n".join(problems))
        self.rescue.setVisible(bool(failures))
        if problems:
            self.state.say("NOT SAVED")
        elif not all(project.is_saved for project in keeper.desk.held):
            self.state.say("Saving\N{HORIZONTAL ELLIPSIS}")
        else:
            is_kept = project and (work is None or work.id in project)
            self.state.say("All saved" if is_kept else "No edits")

    def _list(self) -> None:
        menu, project, dots = self.menu, self._keeper.project, "\N{HORIZONTAL ELLIPSIS}"
        self.refusal.say("")
        menu.clear()
        entry(menu, f"New project{dots}", "Start one in an empty folder", partial(self._ask, True))
        entry(menu, f"Open project{dots}", "Choose its folder", partial(self._ask, False))
        if project:
            entry(menu, ELSEWHERE, "Carry on in a copy", self._keeper.guard.save_elsewhere)
            entry(menu, f"Reviewer{dots}", "The name recorded with acceptances", self._ask_reviewer)
            entry(menu, "Close project", "Save it and put its masks away", partial(self.open, None))
        menu.addSeparator()
        for folder in recent_projects()[:_RECENT]:
            entry(menu, title_of(folder), str(folder), partial(self.open, folder))

    def _ask(self, create: bool) -> None:
        title = "Choose an empty folder for the project" if create else "Open a project"
        if folder := asking.ask_folder(title):
            self.open(Path(folder), create)

    def _ask_reviewer(self) -> None:
        project = self._keeper.project
        if project and (name := asking.ask_text("Who is reviewing?", project.reviewer)):
            self._keeper.desk.sign(name)
