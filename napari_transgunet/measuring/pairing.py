"""Which prediction, truth and image belong together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.pairing import FIRST_CHANNEL, MASK_SUFFIX, by_key, case_files

_MOST_NAMED = 20


@dataclass(frozen=True)
class CaseFiles:
    name: str
    pred: Path
    truth: Path
    image: Path | None = None


def pair_files(pred: Path, truth: Path, images: Path | None = None) -> list[CaseFiles]:
    """Pair by stem. The images default to `images/` beside the truth, where some may be missing."""
    truths = by_key(case_files(truth))
    preds, spare = _partners(truths, pred)
    if pred.is_file() and truth.is_file():
        preds, spare = dict.fromkeys(truths, pred), []
    _require_partners({"no prediction": _without(truths, preds), "no truth": spare})
    scans: dict[str, Path] = {}
    if images is None:
        with suppress(InputError):  # Nobody asked for that folder, so it need not be usable.
            scans = _partners(truths, folder_of(truth).parent / "images")[0]
    else:
        alone = len(truths) == 1 and find_scans(images) == [images]
        scans = dict.fromkeys(truths, images) if alone else _partners(truths, images)[0]
        _require_partners({f"no image in {images}": _without(truths, scans)})
    pairs = [CaseFiles(scan_name(x), preds[key], x, scans.get(key)) for key, x in truths.items()]
    return sorted(pairs, key=lambda files: files.name)


def folder_of(truth: Path) -> Path:
    """The folder that holds the true masks, named so that it has a parent."""
    folder = truth if truth.is_dir() else truth.parent
    return folder.resolve() if folder.name in ("", "..") else folder


def _partners(truths: dict[str, Path], folder: Path) -> tuple[dict[str, Path], list[Path]]:
    """The folder's file for each truth's key, and the files that are left over."""
    files = by_key(case_files(folder))
    found = {key: files.pop(key) for key in truths if key in files}
    for key in sorted(truths.keys() - found.keys()):
        for other in (MASK_SUFFIX.sub("", key), key + FIRST_CHANNEL):
            if other in files and key not in found:
                found[key] = files.pop(other)
    return found, list(files.values())


def _without(files: dict[str, Path], partners: dict[str, Path]) -> list[Path]:
    return [path for name, path in files.items() if name not in partners]


def _require_partners(unpaired: dict[str, list[Path]]) -> None:
    causes = [f"{lack} for {listed_briefly(paths)}" for lack, paths in unpaired.items() if paths]
    if causes:
        raise InputError(f"There is {', and '.join(causes)}; give each pair of files one stem.")


def listed_briefly(names: Sequence[Path | str]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(str, names[:_MOST_NAMED])) + more
