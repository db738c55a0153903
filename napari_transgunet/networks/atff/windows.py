"""Cutting a map of any size into windows, plain or shifted."""

import torch
from torch import Tensor
from torch.nn import functional as F


class Windows:
    """The partition of an h x w map into windows of K patches.

    Shifted windows start half a window down and to the right. As in Swin, the map is rolled so
    that the strips cut off at its top and left share the last windows, and `allowed` keeps them
    apart there. Along a side that fits into one window, the window shrinks and does not shift.
    """

    def __init__(self, height: int, width: int, side: int, shifted: bool) -> None:
        self.shape = (height, width)
        self.size = (min(side, height), min(side, width))
        self.shift = tuple(side // 2 if shifted and length > side else 0 for length in self.shape)
        self.grid = (-(-height // self.size[0]), -(-width // self.size[1]))

    def split(self, maps: Tensor, fill: int = 0) -> Tensor:
        """(N, h, w, C) to (N, windows, K, C), padded with `fill` at the bottom and right."""
        (down, across), (rows, columns) = self.grid, self.size
        bottom, right = down * rows - self.shape[0], across * columns - self.shape[1]
        if bottom or right:
            maps = F.pad(maps, (0, 0, 0, right, 0, bottom), value=fill)
        if any(self.shift):
            maps = maps.roll([-step for step in self.shift], dims=(1, 2))
        tiles = maps.reshape(-1, down, rows, across, columns, maps.shape[-1]).transpose(2, 3)
        return tiles.reshape(-1, down * across, rows * columns, maps.shape[-1])

    def join(self, windows: Tensor) -> Tensor:
        """(N, windows, K, C) back to (N, h, w, C)."""
        (down, across), (rows, columns) = self.grid, self.size
        tiles = windows.reshape(-1, down, across, rows, columns, windows.shape[-1]).transpose(2, 3)
        maps = tiles.reshape(-1, down * rows, across * columns, windows.shape[-1])
        if any(self.shift):
            maps = maps.roll(self.shift, dims=(1, 2))
        return maps[:, : self.shape[0], : self.shape[1]]

    def allowed(self, device: torch.device) -> Tensor:
        """(windows, K, K): whether a patch may attend to another. Padding sees only padding."""
        rows, columns = (torch.arange(length, device=device) for length in self.shape)
        strips = 2 * (rows < self.shift[0]).int()[:, None] + (columns < self.shift[1]).int()
        strips = self.split(strips[None, :, :, None], fill=-1)[0]
        return strips == strips.transpose(1, 2)

    def attended(self, device: torch.device) -> Tensor:
        """(1, h, w, K): the flat index of each patch that a patch sees, or -1."""
        flat = torch.arange(self.shape[0] * self.shape[1], device=device)
        keys = self.split(flat.reshape(1, *self.shape, 1)).transpose(2, 3)
        return self.join(torch.where(self.allowed(device), keys, -1))
