"""Steps that can be undone. Applying one gives the step that reverses it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from napari_transgunet.projects.acceptance import HELD, WHOLE, Acceptance
from napari_transgunet.projects.records import HIGHEST_ID, Summary
from napari_transgunet.projects.volumes import Volume

_MOST_BYTES = 256 << 20
_MOST_STEPS = 200


class Patch(NamedTuple):
    volume: str
    indices: np.ndarray
    """Into the flattened volume."""
    values: np.ndarray | int


class Cells(NamedTuple):
    """The part of the acceptance table that a step touched."""

    axis: int
    where: tuple[np.ndarray, ...]
    before: np.ndarray
    after: np.ndarray


@dataclass
class Step:
    patches: list[Patch]
    drawn: Summary | None = None
    """The models and the uncertainty, where the step changes them."""
    holds: list[int] = field(default_factory=list)
    """Labels to close to models on every slice."""
    cells: Cells | None = None
    size: int = 0


def apply_patches(step: Step, volumes: dict[str, Volume], acceptance: Acceptance) -> Step:
    """Change the voxels, and withdraw the acceptance of whatever they were part of."""
    reverse = Step([])
    rows = np.full(len(acceptance.table), bool(step.holds))
    columns = np.zeros(HIGHEST_ID + 1, bool)
    columns[[WHOLE, *step.holds]] = True
    touched = np.zeros(acceptance.table.shape, bool)
    for name, stored, values in step.patches:
        volume, indices = volumes[name], stored.astype(np.intp, copy=False)
        old = volume.put(indices, values)
        small = indices.astype(np.min_scalar_type(volume.flat.size - 1), copy=False)
        reverse.patches.append(Patch(name, small, old))
        reverse.size += small.nbytes + old.nbytes
        if name == "mask":
            along = np.unravel_index(indices, volume.array.shape)[acceptance.axis]
            touched[along, WHOLE] = touched[along, old] = touched[along, values] = True
    earlier = step.cells if step.cells and step.cells.axis == acceptance.axis else None
    where = earlier.where if earlier else np.ix_(rows | touched.any(1), columns | touched.any(0))
    before = acceptance.table[where]
    acceptance.table[touched & (acceptance.table > 0)] = HELD
    for id in step.holds:
        acceptance.table[acceptance.table[:, id] == 0, id] = HELD
    if earlier:
        # What nobody has accepted or taken back since is again as it was with these voxels.
        restored = np.where(before == earlier.after, earlier.before, acceptance.table[where])
        acceptance.table[where] = restored
    reverse.cells = Cells(acceptance.axis, where, before, acceptance.table[where])
    reverse.size += 2 * before.nbytes
    return reverse


def trim(steps: list[Step]) -> None:
    """Forget the oldest, but never the latest."""
    while len(steps) > _MOST_STEPS or (len(steps) > 1 and sum(s.size for s in steps) > _MOST_BYTES):
        del steps[0]
