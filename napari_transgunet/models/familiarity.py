"""How far a frame is from those that a network learned from, by the network's own features.

The features of familiar frames lie near a flat subspace. Strangeness is the distance from it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_transgunet.errors import InputError

PREFIX = "familiar."
"""Of the names under which these are kept among a model's weights."""
_DIRECTIONS = 24


@dataclass(frozen=True)
class Familiar:
    """One body of training data."""

    centre: np.ndarray
    scale: np.ndarray
    """Chosen so that a strangeness of 1 is the limit."""
    directions: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, share: float, margin: float) -> Self:
        """From (frames, D). Half of them span the subspace, and the limit is `margin` times the
        distance within which this `share` of the others lies."""
        centre, spread = features.mean(0), features.std(0)
        scale = 1 / (spread + 0.1 * spread.mean() + 1e-6)
        count = min(_DIRECTIONS, features.shape[1] // 4, len(features) // 4)
        directions = np.linalg.svd((features[::2] - centre) * scale, full_matrices=False)[2][:count]
        limit = np.quantile(cls(centre, scale, directions).strangeness(features[1::2]), share)
        return cls(centre, scale / np.float32(margin * limit + 1e-6), directions)

    def __post_init__(self) -> None:
        if not self.centre.shape == self.scale.shape == self.directions.shape[1:] != ():
            raise ValueError("The features' centre, scale and directions differ in length.")

    def strangeness(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1:] != self.centre.shape:
            raise InputError("The model is damaged (it knows other features); copy it again.")
        offsets = (features - self.centre) * self.scale
        return np.linalg.norm(offsets - offsets @ self.directions.T @ self.directions, axis=-1)


def as_arrays(bodies: tuple[Familiar, ...]) -> dict[str, np.ndarray]:
    return {
        f"{PREFIX}{number}.{name}": values
        for number, body in enumerate(bodies)
        for name, values in vars(body).items()
    }


def from_arrays(arrays: dict[str, np.ndarray]) -> tuple[Familiar, ...]:
    names = ("centre", "scale", "directions")
    count = sum(name.startswith(PREFIX) for name in arrays) // len(names)
    return tuple(
        Familiar(*(arrays[f"{PREFIX}{number}.{name}"].astype(np.float32) for name in names))
        for number in range(count)
    )
