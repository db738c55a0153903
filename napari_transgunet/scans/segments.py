"""Structures that are stored one by one, and so may overlap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.scans.choices import Choice, ChoiceNeeded, pick_among
from napari_transgunet.scans.geometry import Geometry
from napari_transgunet.scans.labels import MOST_IDS, Label, Mask
from napari_transgunet.scans.scan import Scan


@dataclass(frozen=True)
class Segments:
    geometry: Geometry
    labels: Sequence[Label]
    planes: Callable[[int], dict[int, np.ndarray]]
    """From a label's id to its pixels, by the index of each plane that has any."""
    axis: int = 0
    """The axis of (slices, rows, columns) that the planes are numbered along."""
    notes: tuple[str, ...] = ()

    def masks(self, path: Path, ids: Sequence[int] | None = None) -> list[Mask]:
        """One mask, or several where segments overlap: each goes into the first with room."""
        labels = wanted_labels(path, self.labels, ids)
        kind = np.min_scalar_type(max((label.id for label in labels), default=0))
        shape = (1, *self.geometry.shape)[-3:]
        groups: list[tuple[np.ndarray, list[Label]]] = [(np.zeros(shape, kind), [])]
        for label in labels:
            planes = {index: plane for index, plane in self.planes(label.id).items() if plane.any()}
            group = next((group for group in groups if self._has_room(group[0], planes)), None)
            if group is None:
                groups.append(group := (np.zeros(shape, kind), []))
            for index, plane in planes.items():
                np.moveaxis(group[0], self.axis, 0)[index][plane] = label.id
            group[1].append(label)
        return [
            Mask(array.reshape(self.geometry.shape), tuple(members), self.geometry, self.notes)
            for array, members in groups
        ]

    def _has_room(self, array: np.ndarray, planes: dict[int, np.ndarray]) -> bool:
        taken = np.moveaxis(array, self.axis, 0)
        return not any(taken[index][plane].any() for index, plane in planes.items())

    def mask(self, path: Path, ids: Sequence[int] | None) -> Mask:
        """The segments with these ids, or all of them, provided that they do not overlap."""
        masks = self.masks(path, ids)
        if len(masks) == 1:
            return masks[0]
        choices = [
            _choice(mask, {"segments": tuple(label.id for label in mask.labels)}) for mask in masks
        ]
        raise ChoiceNeeded(
            f"{path} has segments that overlap, which one mask cannot hold; choose a group:",
            choices,
        )

    def scan(self, path: Path, volume: int | None) -> Scan:
        """The ids as voxel values. Each group of segments that do not overlap is a volume."""
        masks = self.masks(path)
        choices = [_choice(mask, {"volume": index}) for index, mask in enumerate(masks)]
        mask = masks[pick_among(path, volume, choices, "groups of segments that overlap")]
        return Scan(mask.array, self.geometry, files=(path,), notes=self.notes, labels=mask.labels)


def _choice(mask: Mask, options: dict[str, object]) -> Choice:
    names = ", ".join(label.name for label in mask.labels)
    return Choice(names, None, mask.array.shape[::-1], options)


def wanted_labels(path: Path, labels: Sequence[Label], ids: Sequence[int] | None) -> list[Label]:
    known = {label.id: label for label in labels}
    if missing := set(ids or ()) - known.keys():
        raise InputError(f"{path} has no segment {min(missing)}; choose from {sorted(known)}.")
    return [known[id] for id in sorted(known if ids is None else set(ids))]


def whole_ids(path: Path, values: np.ndarray) -> np.ndarray:
    """The values as label ids in the smallest type, if that is what they are."""
    ids = np.rint(np.nan_to_num(values)) if values.dtype.kind == "f" else values
    # A mask that was saved with a scale factor holds its ids only nearly.
    is_whole = ids is values or not (np.abs(ids - values) > 0.02).any()
    if not is_whole or ids.min() < 0 or (highest := ids.max()) > MOST_IDS:
        raise InputError(
            f"{path} is not a mask, as it holds values other than whole numbers from 0 to "
            f"{MOST_IDS}; choose a file of label ids."
        )
    return ids.astype(np.min_scalar_type(int(highest)), copy=False)
