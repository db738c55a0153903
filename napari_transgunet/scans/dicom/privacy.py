"""What a header says of whose image it is, and of where in it there is no writing."""

from pathlib import Path

from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.dicom.headers import read_header


def patient_in(file: Path) -> str:
    """Text that one patient's files share, and that identifies them; empty if there is none."""
    header = read_header(file)
    with decoding(file):
        return str(header.get("PatientID") or header.get("PatientName") or "").strip()


def regions_in(file: Path) -> list[tuple[slice, slice]]:
    """The rows and columns of each ultrasound region. One without bounds is empty."""
    header = read_header(file)
    with decoding(file):
        return [
            (_span(region, "Y"), _span(region, "X"))
            for region in header.get("SequenceOfUltrasoundRegions") or ()
        ]


def _span(region: object, axis: str) -> slice:
    first = getattr(region, f"RegionLocationMin{axis}0", None)
    last = getattr(region, f"RegionLocationMax{axis}1", None)
    return slice(0, 0) if first is None or last is None else slice(max(first, 0), last + 1)
