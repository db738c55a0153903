"""Which model segments a worklist. All of it may be called from workers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_transgunet.errors import InputError
from napari_transgunet.gui.segment.picker import ModelPicker
from napari_transgunet.gui.shelf import Shelf
from napari_transgunet.models.card import Card
from napari_transgunet.models.model import Model
from napari_transgunet.projects.project import Project
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

_TRIED = 5


class Models:
    def __init__(self, shelf: Shelf, picker: ModelPicker) -> None:
        self._shelf, self._picker = shelf, picker

    def card(self, key: str) -> Card | None:
        return self._shelf.cards.get(key)

    def key_for(self, project: Project | None, paths: Sequence[Path]) -> str:
        """Going by the first of these scans that can be read."""
        for path in paths[:_TRIED]:
            with suppress(InputError):
                return self._picker.key_for(read_scan(path), project)
        return self._picker.key

    def load(self, project: Project, key: str, *listeners: Callable[[Any], None]) -> Model:
        """The first that is used becomes the project's model. `listeners` are `Shelf.model`'s."""
        model = self._shelf.model(key, *listeners)
        if project.settings.model is None:
            project.set_model(key)
        return model

    def ready(self, project: Project, scan: Scan) -> Model | None:
        """None for a new task, or if it needs a download, which waits for the user's click."""
        key = self._picker.key_for(scan, project)
        is_ready = key and not self._shelf.needs_download(key)
        return self.load(project, key) if is_ready else None
