"""Reading masks and placing them on their scans."""

from napari_transgunet.scans.masks.reading import is_mask, read_mask

__all__ = ["is_mask", "read_mask"]
