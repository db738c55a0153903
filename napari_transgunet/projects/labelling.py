"""A project's one set of labels, and how those of models and masks fit into it."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import ValidationError

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.projects.records import HIGHEST_ID, ProjectLabel
from napari_transgunet.scans.labels import Label

Labels = tuple[ProjectLabel, ...]


class LabelsDiffer(InputError):
    """A model has labels that the project lacks. `Project.adopt_labels` settles it."""

    def __init__(self, model: str, missing: Sequence[Label]) -> None:
        names = ", ".join(label.name for label in missing)
        super().__init__(
            f"The model {model} draws {names}, which this project has no label for; add its "
            "labels to the project, or use another project."
        )
        self.missing = tuple(missing)


def lookup(values: Mapping[int, int]) -> np.ndarray:
    """An array to index with label ids."""
    table = np.zeros(max([HIGHEST_ID, *values]) + 1, np.uint8)
    table[list(values)] = list(values.values())
    return table


def alias(label: Label, owner: str) -> str:
    """A label without a name means something only to its own model."""
    return _folded(label.name if label.is_named else f"{owner}/{label.name}")


def matched(labels: Labels, theirs: Sequence[Label], owner: str) -> dict[int, int]:
    """From their ids to the project's, for those that it has."""
    known = {_folded(label.name): label.id for label in labels}
    known |= {name: label.id for label in labels for name in label.aliases}
    return {label.id: known[name] for label in theirs if (name := alias(label, owner)) in known}


def adopted(labels: Labels, theirs: Sequence[Label], owner: str, same: Mapping[int, int]) -> Labels:
    """With each of their labels added, unless it is known or `same` says which it is."""
    ids = matched(labels, theirs, owner) | dict(same)
    for label in theirs:
        if label.id not in ids:
            name = free_name(labels, label.name.strip())
            labels = added(labels, name, label.colour, label.id)
            ids[label.id] = labels[-1].id
        name, mine = alias(label, owner), find(labels, ids[label.id])
        if name not in mine.aliases:
            labels = tuple(x.but(aliases=[a for a in x.aliases if a != name]) for x in labels)
            labels = changed(labels, mine.id, aliases=(*mine.aliases, name))
    return labels


def added(labels: Labels, name: str | None, colour: str | None, wish: int = 0) -> Labels:
    """With one more at the end, which gets the wished id if that is free."""
    free = sorted(set(range(1, HIGHEST_ID + 1)) - {label.id for label in labels})
    if not free:
        raise InputError(f"A project holds at most {HIGHEST_ID} labels; start another project.")
    default = Label.numbered(wish if wish in free else free[0])
    new = ProjectLabel(id=default.id, name=free_name(labels, default.name), colour=default.colour)
    return changed((*labels, new), new.id, name=name or new.name, colour=colour or new.colour)


def changed(labels: Labels, id: int, **fields: object) -> Labels:
    try:
        new = find(labels, id).but(**fields)
    except ValidationError as error:
        raise InputError(f"The label is not valid ({first_problem(error)}); change it.") from error
    others = tuple(label for label in labels if label.id != id)
    if "name" in fields and (not new.name.strip() or free_name(others, new.name) != new.name):
        raise InputError(f"The name {new.name!r} is empty or taken; choose another.")
    return tuple(new if label.id == id else label for label in labels)


def find(labels: Labels, id: int) -> ProjectLabel:
    for label in labels:
        if label.id == id:
            return label
    raise InputError(f"The project has no label {id}; add it first.")


def free_name(labels: Labels, name: str) -> str:
    taken = {_folded(label.name) for label in labels}
    names = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
    return next(name for name in names if _folded(name) not in taken)


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
