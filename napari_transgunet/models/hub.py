"""Encoder weights from the Hugging Face Hub."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from errno import EACCES, ENOSPC, EROFS
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from napari_transgunet.errors import InputError

NEW_TASK_ENCODER = "convnext_tiny.fb_in22k_ft_in1k"
_FILE = "model.safetensors"

Progress = Callable[[float], None]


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


def fetch(
    repository: str, announce: Callable[[str], None], progress: Progress | None = None
) -> Path:
    """The Hub is contacted only for a file that is not in its client's cache. `progress` takes the
    place of the client's own bar."""
    if path := cached(repository):
        return path
    from huggingface_hub import constants, hf_hub_download

    announce(f"Downloading the encoder {repository} from the Hugging Face Hub, once.")
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # A Xet transfer cannot be cancelled from its progress.
    bar: Any = progress and partial(Bar, progress)
    try:
        return Path(hf_hub_download(repository, _FILE, token=False, tqdm_class=bar))
    except Exception as error:  # the client's errors share no other base
        if isinstance(error, OSError) and error.errno in (ENOSPC, EACCES, EROFS):
            raise InputError(
                f"Cannot save the encoder in {constants.HF_HUB_CACHE} ({error.strerror}); "
                "make room there, or set HF_HOME to another folder."
            ) from error
        raise InputError(
            f"Cannot download {repository}; connect to the internet and try again, or prepare "
            "this machine with `transgunet download`."
        ) from error


class Bar(nullcontext["Bar"]):
    """As much of tqdm as the Hub's client and pooch use."""

    def __init__(
        self, progress: Progress, total: int | None = None, initial: int = 0, **_looks: Any
    ) -> None:
        super().__init__(self)
        self._progress, self.total, self._done = progress, total, initial

    def update(self, count: int) -> None:
        self._done += count
        self._progress(self._done / self.total if self.total else 0)

    def reset(self) -> None:
        self._done = 0

    close = reset
