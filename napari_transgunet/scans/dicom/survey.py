"""What DICOM files amount to, from as few of their headers as will tell."""

from collections.abc import Sequence
from pathlib import Path

from pydicom import uid

from napari_transgunet.errors import InputError
from napari_transgunet.scans.dicom.headers import (
    holds_image,
    holds_mask,
    read_header,
    sop_class,
    stands_alone,
)
from napari_transgunet.scans.dicom.listing import dicom_files


def sort_loose(files: Sequence[Path]) -> tuple[list[Path], list[Path], bool]:
    """The images and the masks; or neither and True, if the files make up a series or a CD."""
    series, images, masks = set(), [], []
    for file in files:
        try:
            header = read_header(file)
        except InputError:
            images.append(file)  # Reading it will name it.
            continue
        if sop_class(header) == uid.MediaStorageDirectoryStorage:
            return [], [], True
        if holds_mask(header):
            masks.append(file)
        elif holds_image(header):
            if header.get("SeriesInstanceUID") in series and not stands_alone(header):
                return [], [], True
            series.add(header.get("SeriesInstanceUID"))
            images.append(file)
    return images, masks, False


def has_images(folder: Path) -> bool:
    """Whether there is more in it than reports, plans and masks."""
    return any(sort_loose([file])[0] for file in dicom_files(folder))
