"""The models that were fine-tuned on a project, kept in it as `models/<number>`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from napari_transgunet.errors import InputError
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import CARD, copy_model, read_card
from napari_transgunet.projects import home, labelling
from napari_transgunet.projects.folder import inside, write_bytes
from napari_transgunet.projects.project import Project

_OWN = re.compile(r"models/([1-9]\d{0,8})")
_LAST = 10**9 - 1


class Version(NamedTuple):
    number: int
    folder: Path
    card: Card


def listed(project: Project) -> list[Version]:
    """The oldest first. What a run that failed has left, or what is damaged, is none."""
    found = []
    for number in _numbers(project):
        with suppress(InputError):
            folder = folder_of(project, number)
            found.append(Version(number, folder, read_card(folder)))
    return found


def next_number(project: Project) -> int:
    used = [n for n in _numbers(project) if not _is_free(project, n)]
    if (number := max(used, default=0) + 1) > _LAST:
        raise InputError(f"{project.folder} has a model numbered {_LAST}; give it a lower number.")
    return number


def folder_of(project: Project, number: int) -> Path:
    return inside(project.folder, "models", str(number))


def pictures_of(project: Project, number: int) -> Path:
    """Apart from the model, which may be given away."""
    return inside(project.folder, "comparisons", f"{number}.png")


def current(project: Project) -> str | None:
    """As `checked_current`, but None for a model that is out of bounds."""
    with suppress(InputError):
        return checked_current(project)
    return None


def checked_current(project: Project) -> str | None:
    """The starter's name or the folder of the model that the project segments with."""
    model = project.settings.model
    if own := _OWN.fullmatch(model or ""):
        return str(folder_of(project, int(own[1])))
    if model and not home.is_allowed(model, project.folder):
        raise InputError(
            f"The project's model {model} is on a computer that you have opened nothing from; "
            "if you trust it, choose that folder as the model."
        )
    return model


def use(project: Project, model: str, card: Card) -> None:
    """Make a starter, a folder or one of the project's versions its current model."""
    version = next((x for x in listed(project) if str(x.folder) == model), None)
    same = {}
    if version:  # It learned the project's labels under their ids, also those with no name.
        known = labelling.matched(project.labels, card.labels, card.name)
        free = {x.id: x.plain for x in project.labels if x.id not in known.values()}
        unmatched = (x for x in card.labels if x.id in free and x.id not in known)
        same = {x.id: x.id for x in unmatched if not (x.is_named and free[x.id].is_named)}
    project.adopt_labels(card.labels, card.name, same)
    home.allow(model)
    project.set_model(f"models/{version.number}" if version else model)


def take_in(project: Project, folder: Path, pictures: Path | None = None) -> Version:
    """Copy a model into the project as its next version, unless it is one already."""
    card = read_card(folder)
    if same := [x for x in listed(project) if x.card == card]:
        return same[0]
    number = next_number(project)
    copy_model(folder, folder_of(project, number))
    if pictures and pictures.is_file():
        write_bytes(pictures_of(project, number), pictures.read_bytes())
    return Version(number, folder_of(project, number), card)


def _is_free(project: Project, number: int) -> bool:
    with suppress(InputError):
        return not (folder_of(project, number) / CARD).exists()
    return False


def _numbers(project: Project) -> list[int]:
    with suppress(InputError):  # Where `models` is a link, `folder_of` says so.
        paths = inside(project.folder, "models").glob("*")
        names = (_OWN.fullmatch(f"models/{path.name}") for path in paths)
        return sorted(int(name[1]) for name in names if name)
    return []
