"""Which prediction, truth and image belong together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.finding import find_scans, scan_name

_MOST_NAMED = 20


@dataclass(frozen=True)
class CaseFiles:
    name: str
    pred: Path
    truth: Path
    image: Path | None = None


def pair_files(pred: Path, truth: Path, images: Path | None = None) -> list[CaseFiles]:
    """Pair by stem. The images default to `images/` beside the truth, where some may be missing."""
    preds, truths = _by_name(pred), _by_name(truth)
    if pred.is_file() and truth.is_file():
        preds = dict.fromkeys(truths, pred)
    _require_partners(
        {"no prediction": _without(truths, preds), "no truth": _without(preds, truths)}
    )
    scans: dict[str, Path] = {}
    if images is None:
        with suppress(InputError):  # Nobody asked for that folder, so it need not be usable.
            scans = _by_name(_folder_of(truth).parent / "images")
    else:
        alone = len(truths) == 1 and find_scans(images) == [images]
        scans = dict.fromkeys(truths, images) if alone else _by_name(images)
        _require_partners({f"no image in {images}": _without(truths, scans)})
    return [CaseFiles(name, preds[name], truths[name], scans.get(name)) for name in sorted(truths)]


def label_folders(truth: Path) -> tuple[Path, Path]:
    """Where `labels.json` may lie: with the masks, or beside their folder."""
    return _folder_of(truth), _folder_of(truth).parent


def _folder_of(truth: Path) -> Path:
    folder = truth if truth.is_dir() else truth.parent
    return folder.resolve() if folder.name in ("", "..") else folder


def _by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    paths = find_scans(folder)
    if folder.is_dir() and folder in paths:
        # Loose DICOM files were taken for one series, but here each is a case.
        paths = [path for path in paths if path != folder] + [*dicom_files(folder, nested=False)]
    for path in paths:
        other = found.setdefault(scan_name(path), path)
        if other != path:
            raise InputError(f"{other} and {path} have the same stem; keep only one of them.")
    return found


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
