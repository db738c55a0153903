"""Choosing a model, and having it warm before it is asked for."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from napari.utils.notifications import show_error
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_transgunet.errors import InputError
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.parts import Text, column, menu, plain_tip, row
from napari_transgunet.gui.shelf import Load, Shelf
from napari_transgunet.models.card import Card
from napari_transgunet.models.fit import best_fit
from napari_transgunet.projects import versions
from napari_transgunet.projects.labelling import matched
from napari_transgunet.projects.library import default_model, is_default_of
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.scan import Scan

NO_MODEL = ""
_BY_HAND = "Draw a few masks in the Review tab, accept them, then fine-tune in the Train tab."
_DOWNLOAD = "Segment will first download this model's encoder, once. Your scans stay here."


class ModelPicker(QWidget):
    changed = Signal()

    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self._shelf = shelf
        self.is_users_choice = False
        self._warmed: str | None = None
        self._suggesting: tuple[Job, Callable[[], str]] | None = None
        self.menu = menu("The model to segment with, suggested from the scan", self._on_chosen)
        for key, card in shelf.cards.items():
            self.menu.addItem(card.name, key)
        self.menu.addItem("None (a new task)", NO_MODEL)
        self.menu.addItem("Model folder\N{HORIZONTAL ELLIPSIS}")
        self.key: str = self.menu.itemData(0)
        self.brief, self.download = Text(role="hint"), Text(role="warning")
        column(row("Model", self.menu), self.brief, self.download, into=self)
        self.describe()

    def suggest(self, scan: Scan, project: Project | None) -> None:
        """In the background, as it looks at the scan and may read a project."""
        self.stop()
        pick = partial(self.key_for, scan, project)
        self._suggesting = Job(lambda _job: pick(), self.select), pick

    @property
    def is_empty(self) -> bool:
        """Whether no model is chosen, and none is about to be suggested."""
        return not (self.key or self._suggesting)

    def has_none_for(self, project: Project) -> bool:
        """Whether `key_for` gives no model in this project, whatever the scan."""
        if self.is_users_choice:
            return not self.key
        return is_default_of(project, None) and not versions.current(project)

    def stop(self) -> None:
        if self._suggesting:
            self._suggesting[0].cancel()
        self._suggesting = None

    def loader(self) -> Load:
        """For a worker: the model that is chosen now, or is about to be suggested."""
        key, shelf = self.key, self._shelf
        pick = self._suggesting[1] if self._suggesting else lambda: key
        return lambda announce, progress: shelf.model(pick(), announce, progress)

    def key_for(self, scan: Scan, project: Project | None) -> str:
        """The user's choice, else the project's model, else what suits the scan. For any thread."""
        if self.is_users_choice:
            return self.key
        if project and (key := self._shelved(versions.current(project))):
            return key
        if project and is_default_of(project, None):
            return NO_MODEL
        own = self._shelved(default_model(None))
        cards = {k: card for k, card in self.cards.items() if k == own or not card.lineage}
        if project and project.labels:
            cards = {k: x for k, x in cards.items() if matched(project.labels, x.labels, x.name)}
        if not cards:
            return NO_MODEL
        key = best_fit(scan, cards)
        return (None if project else self._shelved(default_model(cards[key]))) or key

    @property
    def cards(self) -> dict[str, Card]:
        return dict(self._shelf.cards)

    @property
    def card(self) -> Card | None:
        return self._shelf.cards.get(self.key)

    def title(self, key: str) -> str:
        if not self._shelved(key):
            return Path(key).name
        card, folder = self._shelf.cards[key], Path(key)
        if not folder.is_absolute():
            return card.name
        is_version = folder.parent.name == "models" and folder.name.isdigit()
        return (
            f"Version {folder.name}, {card.name}" if is_version else f"{card.name} ({folder.name})"
        )

    def follow(self, key: str) -> None:
        """Take up a project's new model."""
        self.is_users_choice = False
        if self._shelved(key):
            self.select(key)

    def add_folder(self, folder: Path) -> None:
        """Offer and select a model of the user's."""
        try:
            key = self._shelf.add(folder)
        except InputError as error:
            show_error(str(error))
            return
        self.is_users_choice, self._warmed = True, None
        self.select(key)

    def select(self, key: str) -> None:
        self.stop()
        self._offer(key)
        self.key = key
        self.describe()
        self.changed.emit()
        if key and key != self._warmed and not self._shelf.needs_download(key):
            self._warmed, shelf = key, self._shelf
            # A failure is reported when Segment meets it again.
            Job(lambda _job: shelf.model(key), failed=lambda _message: None)

    def describe(self) -> None:
        card = self.card
        self.menu.setCurrentIndex(self.menu.findData(self.key))
        self.brief.say(_brief(card) if card else _BY_HAND)
        self.brief.setToolTip(plain_tip(_details(card)) if card else "")
        self.download.say(_DOWNLOAD if card and self._shelf.needs_download(self.key) else "")

    def _shelved(self, key: str | None) -> str | None:
        """The key, if it is a model that can be read."""
        with suppress(InputError):
            return key if not key or key in self._shelf.cards else self._shelf.add(Path(key))
        return None

    def _offer(self, key: str) -> None:
        if self.menu.findData(key) < 0:
            self.menu.insertItem(self.menu.count() - 2, self.title(key), key)

    def _on_chosen(self) -> None:
        if (key := self.menu.currentData()) is not None:
            self.is_users_choice = True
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
