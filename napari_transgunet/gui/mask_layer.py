"""The mask of a scan. Every change that the plugin makes to it goes through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import ArrayLike
from psygnal import Signal

from napari_transgunet.errors import InputError
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.layers import naming, set_visible
from napari_transgunet.gui.strokes import Strokes
from napari_transgunet.scans.labels import Label, Mask, ids_in


@dataclass(frozen=True, eq=False)
class Proposal:
    """A model's mask, of which only `region` of the scan's grid counts."""

    mask: Mask
    grid: Grid
    region: Any = ...

    def as_data(self) -> np.ndarray:
        """For a new layer."""
        data = np.zeros(self.grid.shape, np.uint8)
        self.grid.on_scan(data)[self.region] = self.mask.array[self.region]
        return data


@dataclass(frozen=True, eq=False)
class Plan:
    """The voxels of the layer that a proposal would change."""

    indices: tuple[np.ndarray, ...]
    values: np.ndarray
    labels: tuple[Label, ...]
    basis: object
    """Stands for the state of the mask that it was worked out from."""


class MaskLayer:
    """Arrays and indices are on the grid of `scan.array`; `layer.data` is in the viewer's."""

    changed = Signal()
    """After a stroke, an undo, a redo or any change made here."""
    relabelled = Signal()

    def __init__(self, layer: Labels, grid: Grid, labels: Sequence[Label]) -> None:
        self.layer, self.grid, self.labels = layer, grid, tuple(labels)
        self.protected: Callable[[], np.ndarray | None] = lambda: None
        """Gives further voxels that no model may change. It may be called from a worker."""
        self._state = object()
        self._strokes = Strokes(layer, self._on_change)

    @property
    def array(self) -> np.ndarray:
        """The live label ids. Do not write to them."""
        return self.grid.on_scan(self.layer.data)

    @property
    def edited(self) -> np.ndarray:
        """Where a person painted or erased, and did not undo it."""
        return self.grid.view.undo(self._strokes.edited(self.grid.lead))

    def set_labels(self, labels: Sequence[Label]) -> None:
        self.labels = tuple(labels)
        for name, value in naming(self.grid, labels).items():
            setattr(self.layer, name, value)
        self._state = object()
        self.relabelled.emit()

    def restore(self, array: np.ndarray, edited: np.ndarray | None = None) -> None:
        """Show saved work. It cannot be undone, and is not announced as a change."""
        self.array[...] = array
        self._strokes.reset(None if edited is None else self.grid.to_data(edited))
        self._state = object()
        self.layer.refresh()
        self.relabelled.emit()

    def edit(self, indices: Sequence[np.ndarray], values: ArrayLike) -> None:
        """A person's change to the voxels at `indices`, as from `np.nonzero`: one undo step."""
        self._write(tuple(self.grid.to_layer(np.column_stack(indices)).T), np.asarray(values))

    def plan(self, proposal: Proposal) -> Plan:
        """The slow half of `accept`, which changes nothing and may run in a worker."""
        basis, grid = self._state, proposal.grid
        labels, ids = self._merged(proposal.mask.labels)
        wanted = proposal.mask.array
        if labels != proposal.mask.labels:
            wanted = ids[wanted]
        differs = np.zeros(grid.shape, bool)
        region = proposal.region
        grid.on_scan(differs)[region] = wanted[region] != grid.on_scan(self.layer.data)[region]
        if (protected := self.protected()) is not None:
            grid.on_scan(differs)[protected] = False
        indices = np.unravel_index(np.flatnonzero(differs), grid.shape)
        return Plan(indices, grid.view.apply(wanted)[indices[len(grid.lead) :]], labels, basis)

    def accept(self, proposal: Proposal, plan: Plan | None = None) -> int:
        """Take a model's mask as one undo step, and say how many edited voxels were spared."""
        if plan is None or plan.basis is not self._state:
            plan = self.plan(proposal)
        if plan.labels != self.labels:
            self.set_labels(plan.labels)
        free = ~self._strokes.edited(plan.indices)
        indices = tuple(axis[free] for axis in plan.indices)
        if (protected := self.protected()) is not None:  # it may have grown since the plan
            still = ~proposal.grid.view.apply(protected)[indices[len(proposal.grid.lead) :]]
        else:
            still = np.s_[:]
        with self._strokes.by_model():
            self._write(tuple(axis[still] for axis in indices), plan.values[free][still])
        return int(free.size - np.count_nonzero(free))

    def _write(self, indices: tuple[np.ndarray, ...], values: np.ndarray) -> None:
        set_visible(self.layer, True)  # napari cannot write to a layer that it has not sliced
        values = np.broadcast_to(values, indices[0].shape).astype(self.layer.data.dtype)
        self.layer.data_setitem(indices, values, refresh=False)
        self.layer.refresh()

    def _merged(self, offered: Sequence[Label]) -> tuple[tuple[Label, ...], np.ndarray]:
        """Labels are matched by name. No id changes its meaning, so undo stays truthful."""
        known = {label.name: label for label in self.labels}
        ids = np.zeros(256, self.layer.data.dtype)
        taken = {label.id for label in self.labels}
        if any(label.name not in known for label in offered):
            taken |= set(ids_in(self.layer.data))
        for label in offered:
            if label.name not in known:
                free = label.id if label.id not in taken else _lowest_free(taken)
                is_used = any(label.colour == other.colour for other in self.labels)
                known[label.name] = Label.numbered(
                    free, label.name, None if is_used else label.colour
                )
                taken.add(free)
            ids[label.id] = known[label.name].id
        added = (label for label in known.values() if label not in self.labels)
        return (*self.labels, *added), ids

    def _on_change(self) -> None:
        self._state = object()
        self.changed.emit()


def _lowest_free(taken: set[int]) -> int:
    free = next(id for id in count(1) if id not in taken)
    if free > 255:
        raise InputError("The mask has no room for this model's labels; save it and delete it.")
    return free
