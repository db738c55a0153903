"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_transgunet.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a draft with the same file name, which replaces `path` if the block succeeds."""
    with _drafts(path.parent, path) as drafts:
        draft = drafts / path.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)


def check_writable(folder: Path) -> None:
    """Make the folder and try it, before any work goes into its contents."""
    with _drafts(folder, folder):
        pass


@contextmanager
def _drafts(folder: Path, target: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".draft-") as drafts:
            yield Path(drafts)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {target} ({cause}); choose another folder.") from error
