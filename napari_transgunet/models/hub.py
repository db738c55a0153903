"""Encoder weights from the Hugging Face Hub: the one place that opens a network connection."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field

from napari_transgunet.errors import InputError

NEW_TASK_ENCODER = "convnext_tiny.fb_in22k_ft_in1k"
_FILE = "model.safetensors"


class HubEncoder(BaseModel, frozen=True, extra="forbid"):
    """The weights that a model stores only its differences from."""

    repository: str = Field(pattern=r"^timm/\w[\w.]*$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    def verified(self, announce: Callable[[str], None]) -> Path:
        path = fetch(self.repository, announce)
        if checksum(path) != self.sha256:
            raise InputError(f"{path} does not match its checksum; delete {path.parents[2]}.")
        return path


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, _FILE)
    return Path(path) if isinstance(path, str) else None


def fetch(repository: str, announce: Callable[[str], None]) -> Path:
    """The Hub is contacted only for a file that is not in its client's cache."""
    if path := cached(repository):
        return path
    from huggingface_hub import constants, hf_hub_download

    announce(f"Downloading the encoder {repository} from the Hugging Face Hub, once.")
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(repository, _FILE))
    except Exception as error:  # the client's errors share no other base
        raise InputError(
            f"Cannot download {repository}; connect to the internet and try again, or prepare "
            "this machine with `transgunet download`."
        ) from error
