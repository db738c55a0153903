"""A picture or volume with its geometry."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import Label


@dataclass(frozen=True, eq=False)
class Scan:
    """Voxels and what is needed to show them, segment them and write a mask back."""

    array: np.ndarray = field(repr=False)
    """(rows, columns) or (slices, rows, columns), plus a last axis of 3 for colour.
    Real values, such as Hounsfield units."""
    geometry: Geometry = field(repr=False)
    name: str = "scan"
    """From the path, without its extensions; never from a header."""
    modality: str | None = None
    """The DICOM code, such as CT, MR or US."""
    window: tuple[float, float] | None = None
    """The lowest and highest value that the file asks to have shown."""
    inverted: bool = False
    """Whether low values are to be shown white (MONOCHROME1)."""
    files: tuple[Path, ...] = field(default=(), repr=False)
    """Every file that the scan was read from."""
    notes: tuple[str, ...] = ()
    """Sentences that the user should see, such as a disagreement within the header."""
    labels: tuple[Label, ...] | None = None
    """The labels that the file names, if it says that it is a mask; otherwise None."""
    options: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments that make `read_scan` open this scan again."""
    nifti_header: Any = field(default=None, repr=False)
    """For a NIfTI source, a header with its forms, codes and units and nothing else."""
    dicom_frames: tuple[tuple[Path, int], ...] = field(default=(), repr=False)
    """For a DICOM source, the file and the frame index of each slice."""

    @property
    def is_rgb(self) -> bool:
        return self.array.ndim > len(self.geometry.shape)

    @property
    def is_volume(self) -> bool:
        return len(self.geometry.shape) == 3

    def to_lps(self, indices: ArrayLike) -> np.ndarray:
        """(N, 2 or 3) array indices to (N, 3) patient positions in mm."""
        return self.geometry.to_lps(indices)
