"""Window presets: the lowest and highest value shown."""

from napari_transgunet.scans.scan import Scan

OWN = "file's own"

PRESETS = {
    "soft tissue": (-160.0, 240.0),
    "lung": (-1350.0, 150.0),
    "bone": (-500.0, 1300.0),
    "brain": (0.0, 80.0),
}
"""In Hounsfield units."""

_BELOW_FAT = -500


def is_hounsfield(scan: Scan) -> bool:
    """Whether it is CT, by its header or else by the air in it."""
    if scan.is_rgb or scan.modality:
        return not scan.is_rgb and scan.modality == "CT"
    return bool((scan.array[..., ::4, ::4] < _BELOW_FAT).mean() > 0.02)


def windows_for(scan: Scan) -> dict[str, tuple[float, float]]:
    """The presets that make sense for this scan, the file's own first."""
    own = {OWN: scan.window} if scan.window else {}
    return own | (PRESETS if is_hounsfield(scan) else {})
