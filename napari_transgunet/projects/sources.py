"""Where a case's scan lies, and whether what lies there is still that scan."""

import hashlib
import hmac
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.projects import home
from napari_transgunet.projects.folder import damaged, kept_scan_file
from napari_transgunet.projects.records import Case, Content, Grid, Options, Source
from napari_transgunet.projects.state import read_review
from napari_transgunet.scans.decoding import MOST_ALONG_AN_AXIS, decoding
from napari_transgunet.scans.finding import existing
from napari_transgunet.scans.geometry import FARTHEST_MM, NEAREST_MM, TOLERANCE_MM, Geometry
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

_CONTENTS: WeakKeyDictionary[Scan, Content] = WeakKeyDictionary()


class ScanMissing(InputError):
    """A case's scan has moved or changed. `relink` looks for it."""


def source_at(folder: Path, path: str | Path, options: dict[str, Any] | None = None) -> Source:
    """For a path that the user chose, or one of `places`."""
    place = Path(os.path.abspath(path))  # noqa: PTH100  A link keeps its own name.
    if any(0xD800 <= ord(letter) <= 0xDFFF for letter in str(place)):
        raise InputError(f"The path {str(place)!r} is not valid text; rename the file or folder.")
    home.allow(place)
    # The project's folder is resolved, so a link or a mapped drive may lie above both.
    spellings = (
        x for x in (place, place.parent.resolve() / place.name) if x.anchor == folder.anchor
    )
    ways = (Path(os.path.relpath(spelling, folder)).as_posix() for spelling in spellings)
    relative = min(ways, key=len, default=None)
    return Source(path=place.as_posix(), relative=relative, options=Options(**options or {}))


def rebased(old: Path, new: Path, source: Source) -> Source:
    """For a copy of the project, which takes along only the scans that are in its folder."""
    found = places(old, source)
    if not found or found[0].is_relative_to(old):
        return source
    with suppress(InputError):
        return source.but(**source_at(new, found[0]).model_dump(include={"path", "relative"}))
    return source


def source_of(folder: Path, scan: Scan) -> Source:
    """What reads this scan again."""
    if not scan.files:
        return Source()
    if not scan.dicom_frames or (len(scan.files) == 1 and "series" not in scan.options):
        return source_at(folder, scan.files[0], scan.options)
    if not scan.options.keys() & {"series", "whole_series"}:
        return source_at(folder, os.path.commonpath(scan.files), scan.options)
    options = {"volume": scan.options.get("volume"), "whole_series": True}
    if scan.options.get("whole_series"):
        options = scan.options
    return source_at(folder, scan.files[0], options)


def own_copy(scan: Scan) -> Scan:
    """Of a scan with no file, whose array its owner may go on changing."""
    return replace(scan, array=np.array(scan.array))


def places(folder: Path, source: Source) -> list[Path]:
    """Where there is something now, the place beside the project first."""
    named = (path for path in (source.relative, source.path) if path)
    given = (os.path.normpath(folder / path) for path in named if home.is_allowed(path, folder))
    return [Path(path) for path in dict.fromkeys(given) if os.path.exists(path)]  # noqa: PTH110


def missing(folder: Path, case: Case) -> ScanMissing:
    """Why a case has no `places`."""
    path = case.source.path or ""
    if home.is_allowed(path, folder):
        return ScanMissing(
            f"The scan {case.name} is no longer at {path}; relink it to its new folder."
        )
    return ScanMissing(
        f"The scan {case.name} is at {path}, on a computer that you have opened no scan from; "
        "if you trust it, relink the case to that folder."
    )


def keys(source: Source) -> set[tuple[str, Options]]:
    """Two sources that share one of these name the same scan."""
    return {(path, source.options) for path in (source.path, source.relative) if path}


def content_of(scan: Scan) -> Content:
    if scan not in _CONTENTS:
        array, shape = scan.array, scan.geometry.shape
        voxels = hashlib.sha256()
        for part in array if scan.is_volume else [array]:
            voxels.update(np.ascontiguousarray(part, array.dtype.newbyteorder("<")).data)
        ends = [np.zeros(len(shape)), np.subtract(shape, 1)]
        _CONTENTS[scan] = Content(
            shape=shape,
            dtype=array.dtype.name,
            is_rgb=scan.is_rgb,
            voxels_sha256=voxels.hexdigest(),
            files_sha256=_files_digest(scan),
            corners=scan.to_lps(ends).tolist() if scan.geometry.is_placed else (),
        )
    return _CONTENTS[scan]


def is_same(one: Content | None, other: Content) -> bool:
    """The same voxels; or the same files on the same grid, as JPEG decoders differ slightly."""
    if one is None or one.shape != other.shape:
        return False
    if one.voxels_sha256 == other.voxels_sha256:
        return True
    has_files = one.files_sha256 is not None
    return has_files and one.files_sha256 == other.files_sha256 and _lie_alike(one, other)


def is_copy(one: Content | None, other: Content) -> bool:
    """The same in every way that an export would show, so that either can stand for both."""
    if one is None or (one.files_sha256 is None) != (other.files_sha256 is None):
        return False
    return is_same(one, other) and _lie_alike(one, other)


def are_one_scan(one: Case, other: Case) -> bool:
    """Whether two cases are masks of one scan, or of its time points."""
    if one.id == other.id or (other.content and is_same(one.content, other.content)):
        return True
    first, second = ((x.source.path, x.source.options.series) for x in (one, other))
    return one.source.path is not None and first == second


def _lie_alike(one: Content, other: Content) -> bool:
    if len(one.corners) != len(other.corners):
        return False
    return np.allclose(one.corners, other.corners, rtol=0, atol=TOLERANCE_MM)


def read_case(folder: Path, case: Case) -> tuple[Scan, Source]:
    """The scan, never another that has taken its place, and where it was found."""
    if case.source.path is None:
        return _read_kept(folder, case), case.source
    options = case.source.options.model_dump()
    problem: InputError = missing(folder, case)
    for path in places(folder, case.source):
        try:
            scan = read_scan(path, **options)
        except InputError as error:
            problem = ScanMissing(str(error)) if case.content else error
            continue
        if case.content is None or is_same(case.content, content_of(scan)):
            return scan, source_at(folder, path, options)
        problem = ScanMissing(
            f"{path} is no longer the scan that {case.name} was reviewed on; relink the case to "
            "the original, or add this one as a new case."
        )
    raise problem


def patient_key(salt: str, identifier: str) -> str | None:
    if not identifier.strip():
        return None
    return hmac.new(salt.encode(), identifier.strip().encode(), "sha256").hexdigest()[:12]


def patient_of(scan: Scan) -> str:
    if not scan.dicom_frames:
        return ""
    from napari_transgunet.scans.dicom.privacy import patient_in

    return patient_in(scan.dicom_frames[0][0])


def _files_digest(scan: Scan) -> str | None:
    digests = []
    for path in scan.files:
        with decoding(path), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    frames = sorted({index for _, index in scan.dicom_frames})
    parts = [*sorted(digests), str(scan.options.get("volume") or 0), *map(str, frames)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest() if digests else None


def _read_kept(folder: Path, case: Case) -> Scan:
    path, review = kept_scan_file(folder, case.id), read_review(folder, case)
    shape = review.grid.shape
    try:
        with decoding(path):
            geometry = _geometry(review.grid)
            # Mapping refuses pickles, and a header that claims more than the file holds.
            mapped = np.lib.format.open_memmap(existing(path), "r")
            fits = mapped.dtype.kind in "biuf" and mapped.shape in (shape, (*shape, 3), (*shape, 4))
            scan = Scan(np.array(mapped), geometry, case.name, review.modality) if fits else None
            del mapped  # Windows could not replace the file while an error held on to this.
    except InputError as error:
        raise damaged(path, "it is missing, cut short or has an impossible grid") from error
    if scan is None or not is_same(case.content, content_of(scan)):
        raise damaged(path, "it is not the scan that was kept")
    return scan


def _geometry(grid: Grid) -> Geometry:
    slices = (1, *grid.shape)[-3]
    if len(grid.spacing) != len(grid.shape) or len(grid.origins or ()) not in (0, slices):
        raise ValueError("The lengths differ.")
    if max(grid.shape) > MOST_ALONG_AN_AXIS:
        raise ValueError("No such size.")
    if not all(step is None or NEAREST_MM < step < FARTHEST_MM for step in grid.spacing):
        raise ValueError("No such spacing.")
    if not (grid.origins and grid.steps):
        return Geometry.unplaced(grid.shape, grid.spacing)
    placed = Geometry.placed(grid.shape, np.array(grid.origins), np.array(grid.steps))
    return replace(placed, spacing=grid.spacing)
