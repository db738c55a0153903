"""Which slices of which labels a person has looked at and accepted."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.projects.records import HIGHEST_ID, Accepted, Review, Runs, Stamp

HELD = -1
WHOLE = 0
"""The column that stands for a slice as a whole, which later labels are kept out of too."""
UNSEEN, SEEN, PARTLY, ACCEPTED = range(4)


class Acceptance:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = (1, *shape)[-3:]
        self.axis = 0
        self.table = np.zeros((self._shape[0], HIGHEST_ID + 1), np.int32)
        """(slices along `axis`, label ids): 0, HELD, or the number of a stamp, from 1."""
        self.stamps: list[Stamp] = []
        self.shown = [np.zeros(length, bool) for length in self._shape]

    def indices(self, slices: int | Iterable[int] | None, axis: int) -> list[int]:
        if axis not in range(3):
            raise InputError(f"There is no axis {axis}; choose 0, 1 or 2.")
        every = range(self._shape[axis])
        chosen = every if slices is None else slices if isinstance(slices, Iterable) else [slices]
        indices = [int(index) for index in chosen]
        if outside := [index for index in indices if index not in every]:
            raise InputError(f"There is no slice {outside[0]}; choose from 0 to {every[-1]}.")
        return indices

    @property
    def viewed_axis(self) -> int:
        """The axis along which the greatest share of the slices has been shown."""
        return int(np.argmax([shown.mean() for shown in self.shown]))

    @property
    def can_turn(self) -> bool:
        """Whether no label is accepted in part, so that the axis makes no difference."""
        return bool((np.sign(self.table) == np.sign(self.table[0])).all())

    def rows(self, slices: int | Iterable[int] | None, axis: int) -> list[int]:
        """The table's rows for these slices, after turning it to their axis."""
        if slices is None:
            axis = self.viewed_axis if self.can_turn else self.axis
        indices = self.indices(slices, axis)
        if axis != self.axis:
            if not self.can_turn:
                raise InputError(
                    "This case is being accepted slice by slice in another plane; go back to "
                    "that plane, or accept or take back the whole case."
                )
            self.axis, self.table = axis, np.tile(self.table.max(0), (self._shape[axis], 1))
        return indices

    def accept(self, rows: list[int], ids: Sequence[int], all_ids: list[int], stamp: Stamp) -> None:
        self.stamps.append(stamp)
        self.table[np.ix_(rows, ids)] = len(self.stamps)
        complete = (self.table[np.ix_(rows, all_ids)] > 0).all(1)
        self.table[np.array(rows, int)[complete], WHOLE] = len(self.stamps)

    def take_back(self, rows: list[int], ids: Sequence[int] | None) -> None:
        self.table[rows if ids is None else np.ix_(rows, [WHOLE, *ids])] = 0

    def stamp(self, slice: int, id: int = WHOLE) -> Stamp | None:
        """Who accepted this label on this slice along `axis`, and when."""
        number = self.table[slice, id]
        return self.stamps[number - 1] if number > 0 else None

    def progress(self, axis: int, id: int = WHOLE) -> np.ndarray:
        """How far each slice along any axis has come, for one label or as a whole."""
        whole = self.table[:, id] > 0
        some = (self.table > 0).any(1) if id == WHOLE else whole
        if axis != self.axis:
            whole, some = np.array([whole.all()]), np.array([some.any()])
        return np.where(whole, ACCEPTED, np.where(some, PARTLY, SEEN * self.shown[axis]))

    def closed(
        self, indices: np.ndarray, old: np.ndarray, new: np.ndarray, held: bool = True
    ) -> np.ndarray:
        """Whether changing each of these flat voxels would alter what is accepted, or `held`."""
        rows = np.unravel_index(indices, self._shape)[self.axis]
        shut = self.table != 0 if held else self.table > 0
        return shut[rows, WHOLE] | shut[rows, old] | shut[rows, new]

    def standing(self) -> list[Stamp]:
        return [self.stamps[number - 1] for number in np.unique(self.table[self.table > 0])]

    def fields(self) -> dict[str, object]:
        """Its part of a `Review`."""
        used = np.flatnonzero(self.table.any(0))
        table = self.table[:, used]

        def by_label(number: int) -> dict[int, Runs]:
            found = table == number
            return {int(used[i]): _runs(found[:, i]) for i in np.flatnonzero(found.any(0))}

        accepted = [
            Accepted.model_validate({**self.stamps[number - 1].fields, "slices": by_label(number)})
            for number in np.unique(table[table > 0])
        ]
        shown = {axis: _runs(shown) for axis, shown in enumerate(self.shown) if shown.any()}
        return {"axis": self.axis, "accepted": accepted, "held": by_label(HELD), "shown": shown}

    def restore(self, review: Review) -> None:
        self.axis, self.stamps = review.axis, list(review.accepted)
        self.table = np.zeros((self._shape[self.axis], HIGHEST_ID + 1), np.int32)
        numbered = enumerate((accepted.slices for accepted in review.accepted), 1)
        for number, by_label in [(HELD, review.held), *numbered]:
            for id, runs in by_label.items():
                _fill(self.table[:, id], runs, number)
        for axis, runs in review.shown.items():
            _fill(self.shown[axis], runs, True)


def _runs(flags: np.ndarray) -> Runs:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return tuple((first, stop - 1) for first, stop in zip(edges[::2], edges[1::2], strict=True))


def _fill(values: np.ndarray, runs: Runs, value: int) -> None:
    for first, last in runs:
        values[first : last + 1] = value
