"""Giving an encoder its ImageNet weights before training."""

import os
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from napari_transgunet.errors import InputError
from napari_transgunet.networks.base import Network
from napari_transgunet.networks.encoders.p2t import P2T
from napari_transgunet.networks.encoders.timm_encoder import TimmEncoder


def load_encoder_weights(network: Network, source: str, announce: Callable[[str], None]) -> None:
    """`source` is a recipe's `encoder_weights`."""
    encoder = getattr(network, "encoder", None)
    if source == "random":
        return
    if isinstance(encoder, TimmEncoder):
        path = _fetch(encoder.name, announce) if source == "imagenet" else Path(source)
    elif isinstance(encoder, P2T) and source != "imagenet":
        path = Path(source)
    elif isinstance(encoder, P2T):
        raise InputError(
            "P2T's ImageNet weights cannot be downloaded; get its authors' file and pass "
            "--encoder-weights FILE, or --encoder-weights random."
        )
    else:
        raise InputError("This network has no pretrained weights; use --encoder-weights random.")
    try:
        if path.suffix.lower() == ".safetensors":
            weights = load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        encoder.load_pretrained(weights.get("model", weights))
    except OSError as error:
        raise InputError(f"Cannot read the encoder weights {path}; check the path.") from error
    except (RuntimeError, UnpicklingError, SafetensorError, EOFError, AttributeError) as error:
        raise InputError(
            f"{path} is not a file of plain tensors that fit this encoder; check its size."
        ) from error


def _fetch(name: str, announce: Callable[[str], None]) -> Path:
    """From the Hub client's cache, without contacting the Hub if it is there."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
    if not repository:
        raise InputError(f"timm has no ImageNet weights for {name}; choose another encoder.")
    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    announce(f"Downloading {repository} from the Hugging Face Hub, once.")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the client's errors share no other base
        raise InputError(f"Cannot download {repository}; check the connection.") from error
