"""Files that appear whole or not at all."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_transgunet.errors import refused

_PAUSES_S = (0.01, 0.03, 0.1, 0.3, 0.6)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a draft with the same file name, which replaces `path` if the block succeeds."""
    with _drafts(path.parent, path) as drafts:
        draft = drafts / path.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(draft, path)


def check_writable(folder: Path) -> None:
    """Make the folder and try it, before any work goes into its contents."""
    with _drafts(folder, folder):
        pass


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses for as long as a reader or a virus scanner has either file open."""
    for pause in _PAUSES_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


@contextmanager
def _drafts(folder: Path, target: Path) -> Iterator[Path]:
    # On Windows, a file made in one of tempfile's folders stays unreadable to colleagues.
    drafts = folder / f".draft-{os.urandom(5).hex()}"
    try:
        drafts.mkdir(parents=True)
        yield drafts
    except OSError as error:
        raise refused(f"write {target}", error, "choose another folder") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
