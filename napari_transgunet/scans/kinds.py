"""Telling the kinds of file apart, with no format library."""

from pathlib import Path

KINDS = {
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".hdr.gz": "nifti",
    ".img.gz": "nifti",
    ".hdr": "nifti",
    ".img": "nifti",
    ".seg.nrrd": "nrrd",
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".ome.tiff": "tiff",
    ".ome.tif": "tiff",
    ".tiff": "tiff",
    ".tif": "tiff",
    ".png": "picture",
    ".jpeg": "picture",
    ".jpg": "picture",
    ".bmp": "picture",
    ".seg.dcm": "dicom",
    ".rtstruct.dcm": "dicom",
    ".dicom": "dicom",
    ".dcm": "dicom",
    ".ima": "dicom",
}
"""By suffix, a longer one before the shorter that it ends with. DICOM may also have none."""


def suffix_of(path: Path) -> str:
    """The known suffix that the name ends with, in lower case; empty if there is none."""
    name = path.name.lower()
    return next((suffix for suffix in KINDS if name.endswith(suffix)), "")


def kind_of(path: Path) -> str | None:
    """One of the values of KINDS for a file; None for a file of any other kind."""
    suffix = suffix_of(path)
    # Some scanners name their DICOM files .img.
    if suffix in ("", ".img") and _starts_as_dicom(path, bare_too=not suffix):
        return "dicom"
    return KINDS.get(suffix)


def is_hidden(path: Path) -> bool:
    """Whether it is something that an operating system or an unfinished write leaves behind."""
    return path.name.startswith((".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information"))


def _starts_as_dicom(path: Path, bare_too: bool) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(132)
    # With no preamble, a file opens with an early element of group 2 or 8.
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00" and start[2] <= 0x18
    return start[128:] == b"DICM" or (bare_too and bare)
