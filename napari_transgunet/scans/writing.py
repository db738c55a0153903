"""From a Mask to a file that lies exactly on its scan."""

import math
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.files import atomic_write
from napari_transgunet.scans.labels import MOST_IDS, Mask
from napari_transgunet.scans.scan import Scan


@dataclass(frozen=True)
class Format:
    title: str
    suffixes: tuple[str, ...]
    """New files get the first."""
    module: str
    """Below this package. It has `write(mask, scan, path)`."""


FORMATS = {
    "nifti": Format("NIfTI", (".nii.gz", ".nii"), "formats.nifti"),
    "seg.nrrd": Format("Slicer segmentation", (".seg.nrrd", ".nrrd"), "formats.slicer"),
    "png": Format("PNG", (".png",), "formats.picture"),
    "tiff": Format("TIFF", (".tif", ".tiff"), "formats.tiff"),
    "dicom-seg": Format("DICOM-SEG", (".seg.dcm", ".dcm"), "dicom.seg_writing"),
    "rtstruct": Format("RTSTRUCT", (".rtstruct.dcm",), "dicom.rtstruct_writing"),
}


def default_format(scan: Scan) -> str:
    """PNG for a picture, NIfTI for a volume or a NIfTI, and DICOM-SEG for uneven gaps."""
    if not scan.is_volume and scan.nifti_header is None:
        return "png"
    return "dicom-seg" if _is_uneven(scan) else "nifti"


def mask_path(folder: str | Path, name: str, format: str) -> Path:
    return Path(folder, name + _named(format).suffixes[0])


def format_of(path: str | Path) -> str:
    """The format that a file name asks for."""
    name = Path(path).name.lower()
    formats = {suffix: key for key, format in FORMATS.items() for suffix in format.suffixes}
    matching = [suffix for suffix in formats if name.endswith(suffix)]
    if not matching:
        accepted = ", ".join(format.suffixes[0] for format in FORMATS.values())
        raise InputError(f"{path} has no suffix of a mask format; end it with one of {accepted}.")
    return formats[max(matching, key=len)]


def check_format(scan: Scan, format: str) -> None:
    """Refuse a format that cannot hold a mask of this scan, naming one that can."""
    title = _named(format).title
    if format == "png" and scan.is_volume:
        cause = "holds one picture, not a volume"
    elif format in ("nifti", "seg.nrrd", "tiff") and _is_uneven(scan):
        cause = "cannot hold unevenly spaced slices"
    elif format == "tiff" and scan.is_volume and scan.geometry.shape[-1] == 1:
        cause = "cannot hold a stack of one column"  # tifffile takes that axis for the colours.
    elif format in ("dicom-seg", "rtstruct") and not scan.dicom_frames:
        cause = "must refer to a DICOM scan"
    elif format == "dicom-seg" and scan.is_volume and not scan.geometry.is_placed:
        cause = "needs frames with a position in the patient"
    elif format == "dicom-seg" and math.prod(scan.geometry.shape[-2:]) < 8:
        cause = "needs slices of at least 8 pixels"  # highdicom packs smaller ones wrongly.
    elif format == "rtstruct" and not scan.geometry.is_placed:
        cause = "needs a scan with a position in the patient"
    else:
        return
    raise InputError(f"{title} {cause}; write the mask of {scan.name} as {default_format(scan)}.")


def write_mask(mask: Mask, scan: Scan, path: str | Path, format: str | None = None) -> None:
    """Write the whole file or nothing. With no format, the suffix decides."""
    path = Path(path)
    format = format or format_of(path)
    check_format(scan, format)
    if mask.array.shape != scan.geometry.shape:
        raise InputError(
            f"The mask has the shape {mask.array.shape} and {scan.name} has "
            f"{scan.geometry.shape}; save it with the scan that it was made on."
        )
    mask = _complete(mask)
    with atomic_write(path) as draft:
        if path.exists() and any(file.exists() and path.samefile(file) for file in scan.files):
            raise InputError(f"{path} is the scan itself; choose another name or folder.")
        import_module(f"{__package__}.{FORMATS[format].module}").write(mask, scan, draft)


def _named(format: str) -> Format:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
    return FORMATS[format]


def _is_uneven(scan: Scan) -> bool:
    return scan.geometry.is_placed and scan.geometry.affine is None


def _complete(mask: Mask) -> Mask:
    """In the smallest type, with a label for every id."""
    ids = mask.array
    if ids.dtype.kind not in "biu" or ids.min() < 0 or (highest := int(ids.max())) > MOST_IDS:
        raise InputError(f"A mask holds whole numbers from 0 to {MOST_IDS}; renumber its labels.")
    return Mask.of(ids.astype(np.min_scalar_type(highest), copy=False), mask.labels)
