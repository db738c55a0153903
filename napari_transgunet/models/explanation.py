"""The network's own tensors for one slice, placed back on the scan."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from napari_transgunet.models.logits import enlarge, probabilities
from napari_transgunet.models.preprocessing import Slicer, as_batch
from napari_transgunet.runtimes.engine import Engine


@dataclass(frozen=True)
class Patch:
    """A cell of the network's grid. Positions are array indices of the scan, not rounded."""

    number: int
    centre: np.ndarray
    corners: np.ndarray
    """(4, 2 or 3), in order around the outline."""
    linked: np.ndarray
    """(links, 2 or 3): the centres of the other patches that it drew on, nearest first."""
    weights: np.ndarray
    """(links,), from 0 to 1: cosine similarity, or attention relative to the strongest."""


class Explanation:
    """Maps are float32 planes of the scan's grid, 0 outside the part that the network saw."""

    def __init__(self, slicer: Slicer, number: int, engine: Engine) -> None:
        self._slicer, self._number = slicer, number
        self._frame = slicer.frame(number)
        outputs = engine.run(as_batch([self._frame.pixels]))
        self.tensors = {name: batch[0] for name, batch in outputs.items()}
        """What `Network.explain` gave."""

    def map(self, name: str, position: int | None = None) -> np.ndarray:
        """`position` counts the model's labels from 0; without it, probability is of any."""
        if name not in ("probability", "uncertainty"):
            return self._smooth(self.tensors[name][0])
        chances = probabilities(self.tensors["logits"], self._frame.extent)
        if name == "probability":
            return self._placed(1 - chances[0] if position is None else chances[position + 1])
        bits = -(chances * np.log2(chances.clip(1e-12))).sum(0)
        return self._placed(bits.clip(0, 1))  # 1 is a tie between two labels

    @property
    def entropies(self) -> np.ndarray:
        """Equation 4's score for each channel."""
        return self.tensors["entropy"]

    @property
    def kept(self) -> np.ndarray:
        """The M channels that EFS kept, lowest entropy first."""
        return self.tensors["kept"]

    def channel(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A channel through the sigmoid, p, and its entropy map, -p log p (at most 1/e)."""
        surprise = np.logaddexp(0, -self.tensors["channels"][number])
        return self._smooth(np.exp(-surprise)), self._smooth(surprise * np.exp(-surprise))

    def patch(self, index: ArrayLike) -> Patch | None:
        """The patch at an array index of the scan; None outside the part that the network saw."""
        seen = self._slicer.view.from_scan(np.asarray(index, float))[-2:]
        cell = np.floor((seen - self._corner) / self._cell).astype(int)
        if not ((cell >= 0) & (cell < self._grid)).all():
            return None
        number = int(np.ravel_multi_index(tuple(cell), self._grid))
        linked, weights = self._links(number)
        others = linked != number
        cells = np.column_stack(np.unravel_index(linked[others], self._grid))
        outline = cell + np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
        centre, corners, centres = (self._on_scan(c) for c in (cell + 0.5, outline, cells + 0.5))
        return Patch(number, centre, corners, centres, weights[others])

    @property
    def most_links(self) -> int:
        """How many other patches one patch draws on, at most."""
        return self.tensors["neighbours" if self._is_graph else "window_patches"].shape[-1] - 1

    def affinity(self, patch: Patch) -> np.ndarray:
        """The patch's weight, as in `Patch.weights`, to every patch."""
        size = self._frame.extent[::-1]
        cells = self._affinities(patch.number).reshape(self._grid)
        return self._placed(cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT))

    @property
    def _is_graph(self) -> bool:
        return "neighbours" in self.tensors

    @property
    def _grid(self) -> tuple[int, ...]:
        return self.tensors["nodes" if self._is_graph else "window_patches"].shape[:2]

    @property
    def _corner(self) -> np.ndarray:
        return np.array([side.start for side in self._frame.box]) - 0.5

    @property
    def _cell(self) -> np.ndarray:
        return np.divide(self._frame.extent, self._grid)

    def _links(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        weights = self._affinities(number)
        if self._is_graph:
            linked = self.tensors["neighbours"][number]
        else:
            linked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return linked, weights[linked]

    def _affinities(self, number: int) -> np.ndarray:
        count = self._grid[0] * self._grid[1]
        if self._is_graph:
            nodes = self.tensors["nodes"].reshape(count, -1)
            lengths = np.sqrt(np.einsum("nc,nc->n", nodes, nodes)).clip(1e-12)
            return (nodes @ nodes[number] / (lengths * lengths[number])).clip(0, 1)
        patches = self.tensors["window_patches"].reshape(count, -1)[number].astype(int)
        attention = self.tensors["window_attention"].reshape(count, -1)[number]
        weights = np.zeros(count, np.float32)
        weights[patches[patches >= 0]] = attention[patches >= 0]
        return weights / weights.max()

    def _on_scan(self, cells: np.ndarray) -> np.ndarray:
        seen = self._corner + cells * self._cell
        if self._slicer.scan.is_volume:
            seen = np.insert(seen, 0, self._number, axis=-1)
        return self._slicer.view.to_scan(seen)

    def _smooth(self, coarse: np.ndarray) -> np.ndarray:
        return self._placed(enlarge(coarse, self._frame.extent))

    def _placed(self, values: np.ndarray) -> np.ndarray:
        view = self._slicer.view
        plane = np.zeros(np.take(view.shape, view.axes[-2:]), np.float32)
        plane[self._frame.box] = values
        if self._slicer.scan.is_volume:
            return view.undo(plane[None]).squeeze(view.axes[0])
        return view.undo(plane)
