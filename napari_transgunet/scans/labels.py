"""What the ids in a mask stand for."""

from dataclasses import dataclass

import numpy as np

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")


@dataclass(frozen=True)
class Label:
    """One structure. Id 0 is always the background and has no Label."""

    id: int
    name: str
    colour: str
    """As #rrggbb."""

    @classmethod
    def numbered(cls, id: int, name: str | None = None) -> "Label":
        """A label with a default colour, and a default name if it has none."""
        return cls(id, name or f"label {id}", _PALETTE[(id - 1) % len(_PALETTE)])

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True, eq=False)
class Mask:
    """Label ids on a scan's grid, with their meaning."""

    array: np.ndarray
    labels: tuple[Label, ...]
