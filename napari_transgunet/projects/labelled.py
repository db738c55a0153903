"""A project's labels. The rules are in `labelling`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from napari_transgunet.projects import labelling
from napari_transgunet.projects.records import ProjectLabel
from napari_transgunet.projects.saved import Saved
from napari_transgunet.scans.labels import Label

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


class Labelled(Saved):
    @property
    def labels(self) -> tuple[ProjectLabel, ...]:
        return self.settings.labels

    def label(self, id: int) -> ProjectLabel:
        return labelling.find(self.labels, id)

    def add_label(self, name: str | None = None, colour: str | None = None) -> ProjectLabel:
        with self._store.guard:
            self._configure(labels=lambda: labelling.added(self.labels, name, colour))
            return self.labels[-1]

    def change_label(self, id: int, /, **fields: str | bool) -> None:
        """Any of `name`, `colour`, `hidden` and `locked`."""
        if odd := fields.keys() - {"name", "colour", "hidden", "locked"}:
            raise TypeError(f"A label's {odd.pop()} cannot be changed.")
        self._configure(labels=lambda: labelling.changed(self.labels, id, **fields))

    def name_ids(self, ids: Iterable[int]) -> None:
        """Give a label to each id that lacks one."""
        with self._store.guard:
            for id in sorted({*map(int, ids)} - {0, *(label.id for label in self.labels)}):
                self._configure(labels=partial(labelling.added, self.labels, None, None, id))

    def ids_for(self, card: Card) -> dict[int, int]:
        """From a model's ids to the project's, by name. Raises `LabelsDiffer` for any it lacks,
        except that a project with no labels takes the model's."""
        with self._store.guard:
            ids = labelling.matched(self.labels, card.labels, card.name)
            if self.labels and (missing := [x for x in card.labels if x.id not in ids]):
                raise labelling.LabelsDiffer(card.name, missing)
            return self.adopt_labels(card.labels, card.name)

    def adopt_labels(
        self, labels: Sequence[Label], owner: str, same: Mapping[int, int] | None = None
    ) -> dict[int, int]:
        """Add the labels of the model named `owner`, under free ids. `same` maps those of its
        ids that mean a label which the project has. Returns what `ids_for` will."""
        self._configure(labels=lambda: labelling.adopted(self.labels, labels, owner, same or {}))
        return labelling.matched(self.labels, labels, owner)
