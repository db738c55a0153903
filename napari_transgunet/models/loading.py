"""Finding a model by name or folder, and readying it for this device."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.models import hub
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import (
    CARD,
    STARTERS,
    read_card,
    read_familiar,
    read_network,
)
from napari_transgunet.models.model import Model
from napari_transgunet.runtimes.engine import Source, open_engine


def starter_cards() -> dict[str, Card]:
    """The models that come with the package, by name."""
    folders = sorted(path.parent for path in STARTERS.glob(f"*/{CARD}"))
    return {folder.name: read_card(folder) for folder in folders}


def model_folder(name_or_folder: str | Path) -> Path:
    """A starter's name wins over a folder of that name, which can be given as ./name."""
    starters = starter_cards()
    if name_or_folder in starters:
        return STARTERS / name_or_folder
    if not Path(name_or_folder).is_dir():
        names = ", ".join(starters)
        raise InputError(
            f"There is no model {name_or_folder}; give a model folder or one of: {names}."
        )
    return Path(name_or_folder)


def needs_download(name_or_folder: str | Path) -> bool:
    """Whether loading this model would fetch its encoder first."""
    encoder = read_card(model_folder(name_or_folder)).hub_encoder
    return bool(encoder and not hub.cached(encoder.repository))


def download(name_or_folder: str | Path, progress: hub.Progress) -> None:
    """Fetch the encoder that this model needs, if any. `progress` gets the share done."""
    if encoder := read_card(model_folder(name_or_folder)).hub_encoder:
        hub.fetch(encoder.repository, lambda _sentence: None, progress)


def load_model(
    name_or_folder: str | Path, device: str = "auto", announce: Callable[[str], None] = print
) -> Model:
    """`device` is auto, cpu, cuda, cuda:N or mps. `announce` is told before a download."""
    folder = model_folder(name_or_folder)
    card = read_card(folder)
    familiar = read_familiar(folder, card)
    identity = card.model_dump_json(include={"network", "labels", "weights_sha256", "hub_encoder"})
    key = hashlib.sha256(identity.encode()).hexdigest()
    source = Source(
        partial(read_network, folder, card),
        card.preprocessing.size,
        key,
        lambda: card.hub_encoder and hub.fetch(card.hub_encoder.repository, announce),
    )
    return Model(card, open_engine(source, device), familiar)
