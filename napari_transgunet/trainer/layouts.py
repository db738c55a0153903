"""Finding images and their masks in data sets, as they are downloaded."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.pairing import FIRST_CHANNEL, MASK_SUFFIX, by_key, case_files, case_key
from napari_transgunet.scans.truth import described_names, names_for_masks, read_label_names

_FOLDER_PAIRS = (  # patterns on lower-case folder names
    (r"images?", r"masks?"),
    (r"imagestr", r"labelstr"),  # nnU-Net, Decathlon
    (r"original", r"ground truth"),  # CVC-ClinicDB
    (r"isic.*training_(input|data)", r"isic.*(task1_training|training_part1)_groundtruth"),
)


@dataclass(frozen=True)
class Case:
    name: str
    image: Path
    masks: tuple[Path, ...]
    """Several where each lesion has a file; none where the image's file holds the mask too."""


@dataclass(frozen=True)
class DataSet:
    cases: list[Case]
    names: dict[int, str] = field(default_factory=dict)
    """Label names by id, where the data set gives them. nnU-Net's "ignore" may be among them."""


def find_data_set(folder: Path) -> DataSet:
    if not folder.is_dir():
        raise InputError(f"There is no data folder {folder}; check the path.")
    subfolders = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    for patterns in _FOLDER_PAIRS:
        found = [[p for n, p in subfolders.items() if re.fullmatch(x, n)] for x in patterns]
        if all(found):
            cases = _paired(case_files(found[0][0]), case_files(found[1][0]))
            truth = found[1][0]
            return DataSet(cases, described_names(truth, True) or names_for_masks(truth))
    if slices := sorted(subfolders.get("train_npz", folder).glob("[!.]*.npz")):  # Synapse
        return DataSet([Case(path.stem, path, ()) for path in slices], read_label_names(folder))
    classes = [subfolders[name] for name in ("benign", "malignant", "normal") if name in subfolders]
    files = [path for part in classes or [folder] for path in sorted(part.glob("[!.]*.*"))]
    if masks := [path for path in files if MASK_SUFFIX.search(scan_name(path))]:
        images = [path for part in classes or [folder] for path in find_scans(part)]
        return DataSet(_paired(sorted(set(images) - set(masks)), masks), read_label_names(folder))
    raise InputError(f"{folder} holds no labelled scans; give a folder with images/ and masks/.")


def _case_name(image: Path) -> str:
    is_nnu_net = image.parent.name.lower() == "imagestr"
    return case_key(image).removesuffix(FIRST_CHANNEL if is_nnu_net else "")


def _paired(images: list[Path], masks: list[Path]) -> list[Case]:
    by_name = by_key([x for x in images if not case_key(x).endswith("_superpixels")], _case_name)
    masks_of = defaultdict(list)
    for path in masks:
        name = case_key(path)
        masks_of[name if name in by_name else MASK_SUFFIX.sub("", name)].append(path)
    for name in sorted(by_name.keys() ^ masks_of.keys()):
        if name in by_name:
            raise InputError(
                f"{by_name[name]} has no mask of the same name; add one or remove the image "
                "(a case has one image, so one channel)."
            )
        raise InputError(f"{masks_of[name][0]} has no image of the same name; add or remove it.")
    return [Case(name, path, tuple(masks_of[name])) for name, path in sorted(by_name.items())]
