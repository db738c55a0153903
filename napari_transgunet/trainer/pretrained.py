"""The weights that training starts from: ImageNet's, or an earlier model's."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file

from napari_transgunet.errors import InputError
from napari_transgunet.models import hub
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import read_card, read_network
from napari_transgunet.models.loading import model_folder
from napari_transgunet.networks import build_network
from napari_transgunet.networks.adapters import add_adapters
from napari_transgunet.networks.base import Network
from napari_transgunet.networks.encoders.p2t import P2T
from napari_transgunet.networks.encoders.timm_encoder import TimmBackbone
from napari_transgunet.trainer.recipe import Recipe


def first_network(
    recipe: Recipe, card: Card, announce: Callable[[str], None]
) -> tuple[Network, hub.HubEncoder | None]:
    """The network to train and, where it has adapters, what they are added to."""
    if not recipe.start:
        network = build_network(card.network, len(card.labels))
        return network, prepare_encoder(network, recipe, announce)
    folder = model_folder(recipe.start)
    earlier = read_card(folder)
    if (earlier.network, earlier.labels) != (card.network, card.labels):
        raise InputError(f"The model {folder} has another network or other labels; match them.")
    return read_network(folder, earlier, announce, to_train=True), earlier.hub_encoder


def prepare_encoder(
    network: Network, recipe: Recipe, announce: Callable[[str], None]
) -> hub.HubEncoder | None:
    """Load the recipe's `encoder_weights`. With adapters, returns what they are added to."""
    encoder, source = network.encoder, recipe.encoder_weights
    if source == "random":
        if isinstance(encoder, P2T):
            announce("P2T starts from random weights; the paper's from --encoder-weights FILE.")
        return None
    if isinstance(encoder, P2T) and source != "imagenet":
        _load_file(encoder, Path(source))
        return None
    if not (isinstance(encoder, TimmBackbone) and encoder.repository and source == "imagenet"):
        raise InputError(
            f"This encoder cannot start from {source}; --encoder-weights takes random, "
            "imagenet for a timm encoder, or its authors' file for P2T."
        )
    path = hub.fetch(encoder.repository, announce)
    encoder.load_pretrained(load_file(path))
    if not recipe.adapters:
        return None
    add_adapters(encoder, recipe.adapters.layers, recipe.adapters.rank)
    return hub.HubEncoder(repository=encoder.repository, sha256=hub.checksum(path))


def _load_file(encoder: P2T, path: Path) -> None:
    try:
        if path.suffix.lower() == ".safetensors":
            weights = load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        encoder.load_pretrained(weights.get("model", weights))  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"Cannot read the encoder weights {path}; check the path.") from error
    except Exception as error:  # what is not a file of tensors fails to unpickle in any way
        raise InputError(
            f"{path} is not a file of plain tensors that fit this encoder; check its size."
        ) from error
