"""The models on offer, and the few that are loaded."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from napari_transgunet.errors import InputError
from napari_transgunet.models import hub, loading
from napari_transgunet.models.card import Card
from napari_transgunet.models.folder import read_card
from napari_transgunet.models.hub import Progress
from napari_transgunet.models.model import Model

Announce = Callable[[str], None]
Load = Callable[[Announce, Progress], Model]
GETTING_READY = "Getting the model ready\N{HORIZONTAL ELLIPSIS}"
_DOWNLOADING = "Downloading the model's encoder, once\N{HORIZONTAL ELLIPSIS}"
_KEPT = 2


def keep_triton_out() -> None:
    """timm imports Triton where it is installed, and that crashes a process in which Mesa has
    loaded its own LLVM to draw with. Only torch.compile needs it."""
    with suppress(OSError):
        if b"libLLVM" in Path("/proc/self/maps").read_bytes():
            sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def _ignore(_news: object) -> None:
    pass


class Shelf:
    """A model's key is a starter's name or a folder's absolute path."""

    def __init__(self) -> None:
        self.cards: dict[str, Card] = loading.starter_cards()
        self._loaded: dict[tuple[str, str], Model] = {}
        self._lock = Lock()

    def add(self, folder: Path) -> str:
        key = str(folder.absolute())
        self.cards[key] = read_card(folder)
        return key

    def needs_download(self, key: str) -> bool:
        try:
            return all(key != loaded for loaded, _ in self._loaded) and loading.needs_download(key)
        except InputError:  # Its folder has gone or is damaged, which loading it will say.
            return False

    def lacks_encoder(self) -> bool:
        """Whether a new task would download one."""
        return not hub.cached(f"timm/{hub.NEW_TASK_ENCODER}")

    def model(self, key: str, announce: Announce = _ignore, progress: Progress = _ignore) -> Model:
        """Loaded and warm. It can take seconds, so call it from a worker. `progress` gets
        the share that is done of any download."""
        if key not in self.cards:
            raise InputError("No model is chosen; choose one in the Segment tab, or fine-tune one.")
        if self.needs_download(key):
            announce(_DOWNLOADING)
            loading.download(key, progress)
            announce(GETTING_READY)
        version = (key, self.cards[key].weights_sha256)
        with self._lock:
            others = dict(self._loaded)
            model = others.pop(version, None)
            if model is None:
                keep_triton_out()
                model = loading.load_model(key, announce=announce)
                model.warm_up()
            self._loaded = dict([*others.items(), (version, model)][-_KEPT:])
            return model
