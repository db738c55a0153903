"""From a path to a Scan."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import ChoiceNeeded
from napari_transgunet.scans.decoding import decoding, native
from napari_transgunet.scans.finding import existing, scan_name
from napari_transgunet.scans.kinds import kind_of
from napari_transgunet.scans.scan import Scan


def read_scan(
    path: str | Path,
    *,
    series: int | str | None = None,
    volume: int | None = None,
    whole_series: bool = False,
) -> Scan:
    """Read a file or a DICOM folder, keeping the order in which its voxels are stored.

    Where the path holds several scans, ChoiceNeeded lists them. `series` takes a listed number
    or a SeriesInstanceUID, and `volume` an index from 0. With `whole_series`, one DICOM file
    opens the series that it belongs to.
    """
    path = existing(path)
    if path.name.upper() == "DICOMDIR" and path.is_file():
        path = path.parent
    given = {"series": series, "volume": volume, "whole_series": whole_series or None}
    options = {name: value for name, value in given.items() if value is not None}
    try:
        with decoding(path):
            scan = _read(path, series, volume, whole_series)
            array = native(path, scan.array)
    except ChoiceNeeded as need:
        choices = [replace(choice, options=options | choice.options) for choice in need.choices]
        raise ChoiceNeeded(need.question, choices) from None
    is_series = path.is_file() and len({file for file, _ in scan.dicom_frames}) > 1
    name = scan_name(path.parent if is_series else path)
    files = tuple(file.absolute() for file in scan.files)
    frames = tuple((file.absolute(), index) for file, index in scan.dicom_frames)
    return replace(scan, array=array, name=name, files=files, dicom_frames=frames, options=options)


def _read(path: Path, series: int | str | None, volume: int | None, whole_series: bool) -> Scan:
    kind = "dicom" if path.is_dir() else kind_of(path)
    if kind is None:
        raise InputError(
            f"{path} is not a kind of image that can be opened; use DICOM, NIfTI, NRRD, MHA, "
            "TIFF, PNG, JPEG or BMP."
        )
    if kind == "dicom":
        from napari_transgunet.scans.dicom.images import read_dicom

        return read_dicom(path, series, volume, whole_series)
    return import_module(f"{__package__}.formats.{kind}").read(path, volume)
