"""Reading masks and placing them on their scans."""

from napari_transgunet.scans.masks.reading import read_mask

__all__ = ["read_mask"]
