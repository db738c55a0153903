"""A model on disk: `card.json` and `weights.safetensors` in a folder."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from napari_transgunet.errors import InputError, first_problem
from napari_transgunet.files import atomic_write
from napari_transgunet.models import familiarity
from napari_transgunet.models.card import FORMAT_VERSION, Card
from napari_transgunet.networks import build_network

if TYPE_CHECKING:
    from napari_transgunet.networks.base import Network

STARTERS = Path(__file__).with_name("starters")
CARD = "card.json"
WEIGHTS = "weights.safetensors"
_LARGEST_CARD = 16e6
_LARGEST_WEIGHTS = 4e9
_SPARE_WEIGHTS = 10**8
_TENSORS_AT_ONCE = 4


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads(_read(folder / CARD, _LARGEST_CARD))
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if not isinstance(version, int) or version <= FORMAT_VERSION:
            return Card.model_validate(fields)
    except OSError as error:
        raise InputError(f"{folder} has no readable {CARD}; choose a model folder.") from error
    except ValidationError as error:
        raise _damaged(folder, f"{CARD}: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(folder, f"{CARD} is not JSON") from error
    raise InputError(f"The model in {folder} has the newer format {version}; upgrade to use it.")


def read_weights(folder: Path, card: Card) -> bytes:
    """The weights file, checked against the card."""
    try:
        weights = _read(folder / WEIGHTS, _LARGEST_WEIGHTS)
    except OSError as error:
        raise _damaged(folder, f"{WEIGHTS} cannot be read") from error
    if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
        raise _damaged(folder, f"{WEIGHTS} does not match its checksum")
    return weights


def _read(path: Path, largest: float) -> bytes:
    """A link to a device or a pipe would never end."""
    if not path.is_file() or path.stat().st_size > largest:
        raise OSError(f"{path} is not a file of at most {largest} bytes")
    return path.read_bytes()


def read_familiar(folder: Path, card: Card) -> tuple[familiarity.Familiar, ...]:
    weights = read_weights(folder, card)
    try:
        return familiarity.from_arrays(safetensors.numpy.load(weights))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(folder, f"{WEIGHTS} is not as training wrote it") from error


def read_network(
    folder: Path, card: Card, announce: Callable[[str], None] = print, to_train: bool = False
) -> Network:
    """The PyTorch network, in float32 and ready to evaluate. Adapters are merged into it, unless
    it is read `to_train` them further."""
    from safetensors.torch import load, load_file

    from napari_transgunet.networks.adapters import merged, restore_adapters
    from napari_transgunet.networks.sizing import Rationed, largest_tensor

    weights = read_weights(folder, card)
    shared = card.hub_encoder and card.hub_encoder.verified(announce)
    try:
        # A weight takes two bytes or more, which leaves room for layers that are made and dropped.
        with Rationed(len(weights) + (shared.stat().st_size if shared else 0) + _SPARE_WEIGHTS):
            network = build_network(card.network, len(card.labels))
        base = {}
        learned = {k: v for k, v in load(weights).items() if not k.startswith(familiarity.PREFIX)}
        if shared:
            encoder: Any = network.encoder
            encoder.load_pretrained(load_file(shared))
            base = encoder.state_dict(prefix="encoder.")
        if base and to_train:
            restore_adapters(network, learned)
        else:
            network.load_state_dict(merged(base, learned))
        if folder.parent == STARTERS:  # They are small, and measuring takes a second.
            return network.eval()
        needed = _TENSORS_AT_ONCE * largest_tensor(network, card.preprocessing.size)
    except (RuntimeError, SafetensorError, KeyError, AttributeError, IndexError) as error:
        raise _damaged(folder, f"{WEIGHTS} does not fit the network in {CARD}") from error
    if needed > psutil.virtual_memory().total / 2:
        raise InputError(
            f"The model in {folder} needs {needed / 1e9:.0f} GB for one slice, which this computer "
            "cannot spare; use a model with a smaller frame."
        )
    return network.eval()


def packed(network: Network, familiar: tuple[familiarity.Familiar, ...] = ()) -> bytes:
    """Matrices and kernels are stored in float16. Vectors, such as batch norm's, are not."""
    import torch
    from safetensors.torch import save

    from napari_transgunet.networks.adapters import learned_state

    extras = {k: torch.from_numpy(v) for k, v in familiarity.as_arrays(familiar).items()}
    tensors = {
        name: (value.half() if value.ndim > 1 and value.is_floating_point() else value).contiguous()
        for name, value in (learned_state(network) | extras).items()
    }
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError("Training diverged, so there is no model; lower the learning rate.")
    return save(tensors)


def save_model(
    folder: Path, card: Card, network: Network, familiar: tuple[familiarity.Familiar, ...] = ()
) -> Card:
    """Write a model, the card last, and return the card with its checksum."""
    weights = packed(network, familiar)
    card = card.model_copy(update={"weights_sha256": hashlib.sha256(weights).hexdigest()})
    with atomic_write(folder / WEIGHTS) as draft:
        draft.write_bytes(weights)
    write_card(folder, card)
    return card


def copy_model(source: Path, target: Path) -> None:
    card = read_card(source)
    weights = read_weights(source, card)
    if (target / CARD).exists():
        raise InputError(f"{target} already holds a model; choose another folder.")
    with atomic_write(target / WEIGHTS) as draft:
        draft.write_bytes(weights)
    write_card(target, card)


def write_card(folder: Path, card: Card) -> None:
    with atomic_write(folder / CARD) as draft:
        draft.write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged ({cause}); copy it again.")
