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

_TRIED, _SAMPLED = 5, 9
_BY_HAND = "Draw this case with Click (Q), then accept it."
_NOT_READY = "This case has no mask yet. Click Segment all, or draw it with Click (Q)."


def first_scan(paths: Sequence[Path]) -> Scan | None:
    """The first of these that can be read, which stands for them all."""
    for path in paths[:_TRIED]:
        with suppress(InputError):
            return read_scan(path)
    return None


class Models:
    def __init__(self, shelf: Shelf, picker: ModelPicker) -> None:
        self._shelf, self._picker = shelf, picker

    def card(self, key: str) -> Card | None:
        return self._shelf.cards.get(key)

    def key_for(self, project: Project | None, scan: Scan | None) -> str:
        return self._picker.key_for(scan, project) if scan else self._picker.key

    def is_stranger(self, key: str, scan: Scan | None) -> bool:
        """Whether a model that was only suggested has never seen the like of this scan."""
        if not (key and scan) or self._picker.is_users_choice or self._shelf.needs_download(key):
            return False
        result = self._shelf.model(key).begin(scan)
        count = 1 if result.axis is None else scan.geometry.shape[result.axis]
        for number in {count * part // (_SAMPLED + 1) for part in range(1, _SAMPLED + 1)}:
            list(result.fill(number, alone=True))
        return result.is_unfamiliar

    def has_none_for(self, project: Project) -> bool:
        return self._picker.has_none_for(project)

    def advice(self, project: Project) -> str:
        """For a case that has opened with no mask."""
        return _BY_HAND if self.has_none_for(project) else _NOT_READY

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
