"""Choosing a model, and having it warm before it is asked for."""

from contextlib import suppress
from pathlib import Path

from napari.utils.notifications import show_error
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, column, menu, row
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.models.card import Card
from napari_transgunet.models.fit import best_fit
from napari_transgunet.projects.library import is_default_of
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.scan import Scan

_DOWNLOAD = "Segment will first download this model's encoder, once. Your scans stay here."


class ModelPicker(QWidget):
    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self._shelf = shelf
        self._is_users_choice = False
        self._warmed: str | None = None
        self.menu = menu("The model to segment with, suggested from the scan", self._on_chosen)
        for key, card in shelf.cards.items():
            self.menu.addItem(card.name, key)
        self.menu.addItem("Model folder\N{HORIZONTAL ELLIPSIS}")
        self.key: str = self.menu.itemData(0)
        self.brief, self.download = Text(role="hint"), Text(role="warning")
        column(row("Model", self.menu), self.brief, self.download, into=self)
        self.describe()

    def suggest(self, scan: Scan, project: Project | None) -> None:
        key = self.key_for(scan, project)
        self._offer(key)
        self.select(key)

    def key_for(self, scan: Scan, project: Project | None) -> str:
        """The user's choice, else the project's model, else what suits the scan. For any thread."""
        if self._is_users_choice:
            return self.key
        if project and not project.is_default and (key := project.settings.model):
            with suppress(InputError):
                return key if key in self._shelf.cards else self._shelf.add(Path(key))
        cards = self._shelf.cards
        if project and project.is_default:
            cards = {k: card for k, card in cards.items() if is_default_of(project, card)} or cards
        return best_fit(scan, cards)

    def add_folder(self, folder: Path) -> None:
        """Offer and select a model of the user's."""
        try:
            key = self._shelf.add(folder)
        except InputError as error:
            show_error(str(error))
            return
        self._offer(key)
        self._is_users_choice, self._warmed = True, None
        self.select(key)

    def select(self, key: str) -> None:
        self.key = key
        self.describe()
        if key != self._warmed and not self._shelf.needs_download(key):
            self._warmed, shelf = key, self._shelf
            # A failure is reported when Segment meets it again.
            Job(lambda _job: shelf.model(key, lambda _text: None), failed=lambda _message: None)

    def describe(self) -> None:
        card = self._shelf.cards[self.key]
        self.menu.setCurrentIndex(self.menu.findData(self.key))
        self.brief.say(_brief(card))
        self.brief.setToolTip(_details(card))
        self.download.say(_DOWNLOAD if self._shelf.needs_download(self.key) else "")

    def _offer(self, key: str) -> None:
        if self.menu.findData(key) < 0:
            title = f"{self._shelf.cards[key].name} ({Path(key).name})"
            self.menu.insertItem(self.menu.count() - 1, title, key)

    def _on_chosen(self) -> None:
        if key := self.menu.currentData():
            self._is_users_choice = True
            self.select(key)
            return
        self.describe()
        if folder := QFileDialog.getExistingDirectory(self, "Choose a model folder"):
            self.add_folder(Path(folder))


def _brief(card: Card) -> str:
    summary = card.summary or f"Finds {', '.join(label.name for label in card.labels)}."
    scores = [f"Dice {score.dice:.2f} on {score.data}." for score in card.scores[:1]]
    return "\n".join([summary, *scores])


def _details(card: Card) -> str:
    return "\n".join(
        [
            *(f"Dice {score.dice:.2f} on {score.data}" for score in card.scores),
            *(f"Learned from {one.name} ({one.authors}; {one.terms})" for one in card.credits),
            *(f"Known failure: {failure}" for failure in card.known_failures),
        ]
    )
