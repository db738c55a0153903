"""NIfTI-1, NIfTI-2 and Analyze."""

import logging
import math
from io import BufferedIOBase
from itertools import product
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel.volumeutils import array_from_file
from numpy.lib.recfunctions import structured_to_unstructured

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import pick_volume
from napari_transgunet.scans.decoding import (
    check_size,
    check_stored,
    damaged,
    rescaled,
    without_alpha,
)
from napari_transgunet.scans.geometry import TOLERANCE_MM, Geometry
from napari_transgunet.scans.kinds import suffix_of
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.scan import Scan

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_IJK_TO_KJI = [2, 1, 0, 3]
_MILLIMETRES = {1: 1000.0, 3: 0.001}
"""By the code of the spatial unit. Any other is taken as millimetres."""
_FORMS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z"),
)
_LABEL_INTENT = 1002
_DISAGREEMENT_MM = 0.1
_UNHEARD = logging.Logger("nifti", logging.CRITICAL + 1)


def read(path: Path, volume: int | None) -> Scan:
    header_file, data_file = _half(path, ".hdr"), _half(path, ".img")
    header = read_header(header_file)
    spacing = np.abs(header["pixdim"][1:4])  # The repairs below turn an unknown 0 into 1.
    header.check_fix(logger=_UNHEARD)
    stored = header.get_data_shape()
    check_size(path, stored[:3][::-1])
    shape = stored[2::-1] if stored[2:3] > (1,) else stored[1::-1]
    count, kind = math.prod(stored[3:]), header.get_data_dtype()
    volume_bytes = math.prod(shape) * kind.itemsize
    offset = header.get_data_offset()
    if header_file == data_file:
        offset = max(offset, header.single_vox_offset)
    check_stored(data_file, offset + count * volume_bytes, _is_gzip(data_file))
    # ITK stores colour as a plane for each channel, along the fifth axis.
    channels = stored[4:] if kind == np.uint8 and stored[3:] in ((1, 3), (1, 4)) else ()
    offset += pick_volume(path, volume, 1 if channels else count, shape) * volume_bytes
    with _open(data_file) as file:
        array = array_from_file((*channels, *shape), kind, file, offset, order="C", mmap=False)
        while _is_gzip(data_file) and file.read(1 << 24):
            pass  # The checksum is at the end.
    slope, intercept = header.get_slope_inter()
    if kind.names:
        array = without_alpha(structured_to_unstructured(array))
    elif channels:
        array = without_alpha(np.moveaxis(array, 0, -1))
    elif slope is not None and kind.kind != "c":
        array = rescaled(array, float(slope), float(intercept or 0))
    geometry, notes = _geometry(header, shape, spacing)
    low, high = float(header["cal_min"]), float(header["cal_max"])
    return Scan(
        array,
        geometry,
        window=(low, high) if low < high else None,
        files=tuple(dict.fromkeys((header_file, data_file))),
        notes=notes,
        labels=() if "intent_code" in header and header["intent_code"] == _LABEL_INTENT else None,
        nifti_header=_geometry_only(header),
    )


def write(mask: Mask, scan: Scan, path: Path) -> None:
    _write(mask.array, mask_header(scan, mask.array.dtype), path)


def write_voxels(scan: Scan, path: Path) -> None:
    """The scan's values, grey or 8-bit colour, with nothing but their geometry."""
    array = scan.array
    if scan.is_rgb:
        array = np.ascontiguousarray(array).view([(name, "u1") for name in "RGB"])[..., 0]
    _write(array, _header_for(scan, array.dtype), path)


def mask_header(scan: Scan, kind: np.dtype) -> Any:
    header = _header_for(scan, kind)
    header.set_intent(_LABEL_INTENT)
    return header


def _header_for(scan: Scan, kind: np.dtype) -> Any:
    header = _new_header(scan.geometry) if scan.nifti_header is None else scan.nifti_header.copy()
    header.set_data_dtype(kind)
    return header


def _write(array: np.ndarray, header: Any, path: Path) -> None:
    kind = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    image = kind(array.T.reshape(header.get_data_shape(), order="F"), None, header)
    with path.open("wb") as file:
        if path.suffix.lower() == ".gz":
            with igzip.IGzipFile("", "wb", 1, file, mtime=0) as packed:
                image.to_stream(packed)
        else:
            image.to_stream(file)


def _half(path: Path, wanted: str) -> Path:
    """The .hdr or .img file of a pair, or the .nii file itself."""
    suffix = suffix_of(path)
    if suffix.startswith((".nii", wanted)):
        return path
    stem = path.name[: -len(suffix)]
    for file in path.parent.iterdir():
        if file.name.startswith(stem) and file.name[len(stem) :].lower() in (
            wanted,
            f"{wanted}.gz",
        ):
            return file
    raise InputError(f"{path} needs {stem}{wanted} beside it; copy both files.")


def _is_gzip(path: Path) -> bool:
    if suffix_of(path) == ".img":
        return False
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open(path: Path) -> BufferedIOBase:
    return igzip.open(path) if _is_gzip(path) else path.open("rb")


def read_header(path: Path) -> Any:
    with _open(path) as file:
        start = file.read(nib.Nifti2Header.sizeof_hdr)
    for kind in (nib.Nifti2Header, nib.Nifti1Header, nib.Spm2AnalyzeHeader):
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    raise damaged(path)


def _geometry(
    header: Any, shape: tuple[int, ...], pixdim: np.ndarray
) -> tuple[Geometry, tuple[str, ...]]:
    is_nifti = isinstance(header, nib.Nifti1Header)
    unit_code = int(header["xyzt_units"]) % 8 if is_nifti else 0
    unit = _MILLIMETRES.get(unit_code, 1.0)
    forms = (
        [(_RAS_TO_LPS @ form)[:3, _IJK_TO_KJI] * unit for form in _forms(header)]
        if is_nifti
        else []
    )
    if not forms:
        lengths = pixdim[len(shape) - 1 :: -1].astype(float) * unit
        note = "The file has no patient orientation, so left and right are unknown."
        return Geometry.from_lengths(shape, lengths), (note,)
    corners = np.array(list(product(*[(0, n - 1) for n in (1, *shape)[-3:]], [1])))
    apart = np.linalg.norm(corners @ (forms[0] - forms[-1]).T, axis=1).max()
    note = (
        f"The header's qform and sform disagree by up to {apart:.1f} mm; the sform is used, "
        "and a NIfTI mask gets both."
    )
    _, row_step, column_step, origin = forms[0].T
    if len(shape) == 2:  # The step to the next slice may then be 0.
        geometry = Geometry.from_slices(shape, origin[None], row_step, column_step)
    else:
        geometry = Geometry.from_affine(shape, forms[0])
    return geometry, (note,) if apart > _DISAGREEMENT_MM else ()


def _forms(header: Any) -> list[np.ndarray]:
    """The matrices that the header switches on, the sform first."""
    forms = [header.get_sform()] if header["sform_code"] > 0 else []
    if header["qform_code"] > 0:
        try:
            forms.append(header.get_qform())
        except ValueError:  # An impossible quaternion matters only where there is no sform.
            if not forms:
                raise
    return forms


def _geometry_only(source: Any) -> Any:
    """A fresh header with the source's grid and none of its text or extensions."""
    header = nib.Nifti2Header() if isinstance(source, nib.Nifti2Header) else nib.Nifti1Header()
    header.set_data_shape(source.get_data_shape()[:3])
    header["pixdim"][1:4] = source["pixdim"][1:4]
    if isinstance(source, nib.Nifti1Header):
        header["pixdim"][0] = source["pixdim"][0]
        header["xyzt_units"] = source["xyzt_units"] % 8
        for name in _FORMS:
            header[name] = source[name]
    return header


def _new_header(geometry: Geometry) -> Any:
    header = nib.Nifti1Header() if max(geometry.shape) < 2**15 else nib.Nifti2Header()
    affine = geometry.affine
    if affine is None:
        header.set_data_shape(geometry.shape[::-1])
        header.set_zooms([step or 1 for step in geometry.spacing[::-1]])
        header.set_xyzt_units("mm" if any(geometry.spacing) else None)
        return header
    form = _RAS_TO_LPS @ affine[:, _IJK_TO_KJI]
    header.set_data_shape((*geometry.shape[::-1], 1)[:3])
    header.set_xyzt_units("mm")
    header.set_sform(form, "scanner")
    header.set_qform(form, "scanner")
    # A qform cannot hold shear, and loses precision near a half turn. A wrong one is switched
    # off, so that no program prefers it.
    reach = np.abs(header.get_qform() - form)[:3, :3] @ header.get_data_shape()
    if np.linalg.norm(reach) > TOLERANCE_MM:
        header["qform_code"] = 0
    return header
