"""The network that fine-tuning starts from, with the labels that the data ask for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from napari_transgunet.errors import InputError
from napari_transgunet.models.card import Card, Credit
from napari_transgunet.models.folder import read_card, read_network
from napari_transgunet.models.hub import NEW_TASK_ENCODER
from napari_transgunet.models.loading import model_folder
from napari_transgunet.models.preprocessing import Preprocessing
from napari_transgunet.networks import TransGUNetConfig
from napari_transgunet.networks.base import Network
from napari_transgunet.scans.labels import Label
from napari_transgunet.trainer.pretrained import first_network
from napari_transgunet.trainer.recipe import Adapters, Recipe, Schedule

EMBEDDED = "abdomen"
_ADAPTERS = Adapters.model_validate({"layers": r"^backbone\.stages_[23]\."})
_IMAGENET = Credit(
    name="ConvNeXt-T ImageNet weights", authors="Liu et al. 2022; timm", terms="Apache-2.0"
)


class Start(NamedTuple):
    card: Card
    network: Network
    is_new_task: bool = True
    """False where an earlier model goes on, with its labels and its view of the scans."""


def new_task(
    labels: tuple[Label, ...], view: Preprocessing, announce: Callable[[str], None]
) -> Start:
    """From the pretrained encoder or, if that cannot be had, from the embedded model's."""
    config = TransGUNetConfig(
        encoder=NEW_TASK_ENCODER,
        reduced_channels=32,
        kept_channels=32,
        decoder_widths=(128, 64, 32),
        decoder_heads=2,
        decoder_expansion=2,
        decoder_pooling=((2, 4), (4, 8), (8, 16)),
    )
    card = Card(
        name="fine-tuned", labels=labels, network=_for_size(config, view), preprocessing=view
    )
    recipe = Recipe(
        model=card, encoder_weights="imagenet", adapters=_ADAPTERS, schedule=Schedule(steps=1)
    )
    try:
        network, encoder = first_network(recipe, card, announce)
    except InputError:
        announce(f"ConvNeXt-T cannot be downloaded, so the new task starts from {EMBEDDED}.")
        return from_weights(model_folder(EMBEDDED), labels, view, announce)
    announce("The new task starts from ConvNeXt-T's ImageNet weights.")
    return Start(card.model_copy(update={"hub_encoder": encoder, "credits": (_IMAGENET,)}), network)


def from_weights(
    folder: Path, labels: tuple[Label, ...], view: Preprocessing, announce: Callable[[str], None]
) -> Start:
    """A new task for a model, which keeps only its weights and what it owes them to."""
    old = read_card(folder)
    if isinstance(old.network, TransGUNetConfig):
        old = old.model_copy(update={"network": _for_size(old.network, view)})
    network = read_network(folder, old, announce, to_train=True)
    network.relabel([None] * len(labels))
    kept = {name: getattr(old, name) for name in ("network", "hub_encoder", "credits")}
    return Start(Card(name="fine-tuned", labels=labels, preprocessing=view, **kept), network)


def continued(
    folder: Path,
    labels: Sequence[Label],
    matches: dict[int, int],
    announce: Callable[[str], None],
) -> tuple[Start, dict[int, int]]:
    """The data's labels with their ids, then the model's others. Also gives, by position, the old
    id of each label that the model had."""
    old = read_card(folder)
    theirs = {matches[label.id]: label for label in old.labels if label.id in matches}
    joined = [x if x.is_named else replace(theirs.get(x.id, x), id=x.id) for x in labels]
    ids = {position: theirs[x.id].id for position, x in enumerate(labels) if x.id in theirs}
    for label in (label for label in old.labels if label.id not in matches):
        taken = {x.id for x in joined}
        spare = min(set(range(1, 257)) - taken - {x.id for x in old.labels})
        ids[len(joined)] = label.id
        joined.append(replace(label, id=spare) if label.id in taken else label)
    network, order = read_network(folder, old, announce, to_train=True), [x.id for x in old.labels]
    sources = [order.index(ids[n]) if n in ids else None for n in range(len(joined))]
    if sources != list(range(len(order))):
        network.relabel(sources)
    new_ids = {id: joined[position].id for position, id in ids.items()}
    clean_up = {
        name: tuple(new_ids[id] for id in getattr(old.clean_up, name) if id in new_ids)
        for name in ("blended", "single_piece", "tapering")
    }
    changes = {
        "name": f"{old.name.removesuffix('fine-tuned').strip()} fine-tuned".strip(),
        "labels": joined,
        "summary": old.summary if len(ids) == len(joined) else "",
        "clean_up": old.clean_up.model_copy(update=clean_up),
        "scores": (),
    }
    return Start(Card.model_validate(dict(old) | changes), network, False), ids


def _for_size(config: TransGUNetConfig, view: Preprocessing) -> TransGUNetConfig:
    """The graph and the attention grow with the square of a frame's area, so large frames get
    coarser ones. No weight depends on either."""
    area = view.size[0] * view.size[1]
    factor = 1 if area <= 448**2 else 2 if area <= 896**2 else 4
    if factor == 1:
        return config
    pooling = [[min(64, factor * x) for x in ratios] for ratios in config.decoder_pooling]
    changes = {"graph_stride": max(config.graph_stride, 8 * factor), "decoder_pooling": pooling}
    return TransGUNetConfig.model_validate(dict(config) | changes)
