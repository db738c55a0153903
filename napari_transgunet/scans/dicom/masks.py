"""A DICOM-SEG or RTSTRUCT, and the series that it was drawn on."""

from itertools import islice
from pathlib import Path

from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import damaged, decoding
from napari_transgunet.scans.dicom.calibration import geometry_of
from napari_transgunet.scans.dicom.choosing import pick_frames
from napari_transgunet.scans.dicom.headers import read_header, sop_class
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.dicom.rtstruct_reading import read_contours
from napari_transgunet.scans.dicom.seg_reading import read_frames
from napari_transgunet.scans.dicom.stacks import Stack, stacks_in
from napari_transgunet.scans.kinds import is_hidden
from napari_transgunet.scans.placing import misfit
from napari_transgunet.scans.scan import Scan
from napari_transgunet.scans.segments import Segments

_REFERRING = (
    "ReferencedSeriesSequence",
    "ReferencedFrameOfReferenceSequence",
    "RTReferencedStudySequence",
    "RTReferencedSeriesSequence",
)


def read_dicom_segments(path: Path, scan: Scan | None) -> Segments:
    """A SEG on its own grid; an RTSTRUCT on the scan's, or on that of its series nearby."""
    header = read_header(path)
    _check_whole(path, header)
    if scan and scan.dicom_frames and scan.dicom_frames[0][0].exists():
        _check_belongs(path, header, read_header(scan.dicom_frames[0][0]))
    if sop_class(header) != uid.RTStructureSetStorage:
        return read_frames(path, header)
    if scan:
        return read_contours(path, header, scan.geometry)
    stack = _source_stack(path, header)
    if stack is None:
        raise InputError(f"{path} holds contours whose scan is not beside it; open the scan first.")
    return read_contours(path, header, geometry_of(pick_frames(path, stack, 0))[0])


def find_source(path: Path) -> Path | None:
    """One file of the series that a SEG or RTSTRUCT refers to, if that is near it."""
    with decoding(path):
        stack = _source_stack(path, read_header(path))
    return stack.frames[0].path if stack else None


def _source_stack(path: Path, header: Dataset) -> Stack | None:
    """From the file's own folder, the folders in it or the folders beside it."""
    series = _referred(header, "SeriesInstanceUID")
    home = path.absolute().parent
    for folder in [home, *sorted(home.glob("*/")), *sorted(home.parent.glob("*/"))]:
        if is_hidden(folder) and folder != home:
            continue
        try:
            sample = islice(dicom_files(folder, nested=False), None if folder == home else 3)
            if any(stack.series_uid in series for stack in stacks_in(sample)[0]):
                stacks = stacks_in(dicom_files(folder, nested=False))[0]
                matching = [stack for stack in stacks if stack.series_uid in series]
                return max(matching, key=lambda stack: len(stack.frames))
        except InputError:
            continue  # A neighbour that may not be read.
    return None


def _referred(item: Dataset, keyword: str) -> set[str]:
    found = set()
    for inner in (inner for name in _REFERRING for inner in item.get(name) or ()):
        found |= {inner.get(keyword), *_referred(inner, keyword)}
    return set(filter(None, found))


def _check_belongs(path: Path, header: Dataset, image: Dataset) -> None:
    """Positions in another frame of reference, such as another patient's, only seem to fit."""
    spaces = _referred(header, "FrameOfReferenceUID") | {header.get("FrameOfReferenceUID")}
    series = _referred(header, "SeriesInstanceUID")
    known = set(filter(None, spaces | series))
    if known and not known & {image.get("FrameOfReferenceUID"), image.get("SeriesInstanceUID")}:
        raise misfit(path, "it refers to another series")


def _check_whole(path: Path, header: Dataset) -> None:
    """The library reads a sequence that is cut short as a shorter one."""
    last = header.get_item(max(header.keys()), keep_deferred=True)
    if isinstance(last, RawDataElement) and last.length != 0xFFFFFFFF:
        deflated = header.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian
        if not deflated and last.value_tell + last.length > path.stat().st_size:
            raise damaged(path)
