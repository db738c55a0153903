"""The project's versions: look at one, use it, go back, or copy it for a colleague."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui import asking
from napari_transgunet.gui.parts import Text, button, column, counted, menu, row
from napari_transgunet.gui.segment.picker import ModelPicker
from napari_transgunet.gui.train.outcome import Outcome
from napari_transgunet.models.folder import copy_model, read_card
from napari_transgunet.models.loading import model_folder, starter_cards
from napari_transgunet.projects import versions
from napari_transgunet.projects.project import Project


class History(QWidget):
    adopted = Signal()

    def __init__(self, picker: ModelPicker, say: Callable[[str, str], None]) -> None:
        """`say` takes what was done, and what went wrong."""
        super().__init__()
        self._picker, self._say = picker, say
        self._project: Project | None = None
        self._versions: list[versions.Version] = []
        self._listed: object = ()
        self.menu = menu("Every model that was fine-tuned on this project", self._describe)
        self.facts, self.outcome = Text(role="hint"), Outcome()
        self.use_button = button("Use it", "Segment with this version from now on", self._use_shown)
        self.back_button = button("Go back", "Use the model that came before", self._go_back)
        tip = "Write the model alone, with no images or names, to an empty folder"
        self.copy_button = button("Copy\N{HORIZONTAL ELLIPSIS}", tip, self._copy)
        buttons = row(self.use_button, self.back_button, self.copy_button)
        column(row("Versions", self.menu), self.facts, self.outcome, buttons, into=self)

    def show_project(self, project: Project | None, number: int | None = None) -> None:
        """Lists them again, and selects this one, if a `number` is given."""
        state = (project, project.folder, project.settings.model) if project else None
        if state == self._listed and number is None:
            return
        self._listed, self._project = state, project
        self._versions = versions.listed(project)[::-1] if project else []
        used = self._in_use()
        self.menu.clear()
        for version in self._versions:
            self.menu.addItem(f"Version {version.number}" + " (in use)" * (version is used))
        numbers = [version.number for version in self._versions]
        wanted = number or (used and used.number)
        self.menu.setCurrentIndex(numbers.index(wanted) if wanted in numbers else 0)
        self.setVisible(bool(self._versions))
        self._describe()

    @property
    def _shown(self) -> versions.Version | None:
        return self._versions[self.menu.currentIndex()] if self._versions else None

    def _in_use(self) -> versions.Version | None:
        key = versions.current(self._project) if self._project else None
        return next((version for version in self._versions if str(version.folder) == key), None)

    def _parent_of(self, version: versions.Version | None) -> tuple[str, str] | None:
        """Its key, and what to call it."""
        wanted = version.card.lineage.parent_sha256 if version and version.card.lineage else None
        own = [(str(x.folder), f"version {x.number}", x.card) for x in self._versions]
        others = [(key, card.name, card) for key, card in self._picker.cards.items()]
        found = (x[:2] for x in (*own, *others) if x[2].weights_sha256 == wanted)
        name = version.card.lineage.parent if version and version.card.lineage else None
        return next(found, None) or ((name, name) if name and name in starter_cards() else None)

    def _describe(self) -> None:
        version, used = self._shown, self._in_use()
        lineage = version.card.lineage if version else None
        pictures = (
            versions.pictures_of(self._project, version.number)
            if version and self._project
            else None
        )
        self.outcome.show_version(lineage, pictures)
        self.use_button.setEnabled(version is not used)
        self.back_button.setEnabled(self._parent_of(used) is not None)
        self.facts.say("")
        if lineage:
            parent = self._parent_of(version)
            start = f"From {parent[1] if parent else lineage.parent or 'a new task'}"
            self.facts.say(f"{start}, learned on {counted(lineage.cases, 'case')}.")

    def _use_shown(self) -> None:
        if version := self._shown:
            self._use(str(version.folder), f"version {version.number}")

    def _go_back(self) -> None:
        if parent := self._parent_of(self._in_use()):
            self._use(*parent)

    def _use(self, key: str, title: str) -> None:
        assert self._project is not None
        try:
            versions.use(self._project, key, read_card(model_folder(key)))
        except InputError as error:
            self._say("", str(error))
        else:
            self.adopted.emit()
            self._say(f"Scans are now segmented with {title}.", "")

    def _copy(self) -> None:
        if (version := self._shown) and (folder := asking.ask_folder("Choose an empty folder")):
            try:
                copy_model(version.folder, Path(folder))
            except InputError as error:
                self._say("", str(error))
            else:
                self._say(f"Version {version.number} is copied to {folder}.", "")
