"""What the ids in a mask stand for."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, astuple, dataclass, field, replace

import numpy as np

from napari_transgunet.scans.geometry import Geometry

MOST_IDS = 65535
WHITES = (255, 65535)
"""In 8 and 16 bits. Alone in a mask, white is id 1."""

LABELS_KEY = "transgunet_labels"
"""Where a PNG or TIFF mask keeps its labels."""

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
    def numbered(cls, id: int, name: str | None = None, colour: str | None = None) -> Label:
        """A label with a default for the name or the colour that it lacks."""
        return cls(id, name or f"label {id}", colour or _PALETTE[(id - 1) % len(_PALETTE)])

    @property
    def is_named(self) -> bool:
        """Whether its name says more than its id or its colour."""
        return not re.fullmatch(r"label \d+|#[0-9a-f]{6}", self.name)

    @property
    def one_line_name(self) -> str:
        """The name without the line breaks and backslashes that headers give a meaning to."""
        return " ".join(self.name.replace("\\", "/").split()) or f"label {self.id}"

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True, eq=False)
class Mask:
    """Label ids on a scan's grid, with their meaning."""

    array: np.ndarray
    labels: tuple[Label, ...]
    geometry: Geometry | None = field(default=None, repr=False)
    """The grid, for a mask that was read from a file."""
    notes: tuple[str, ...] = ()
    """Sentences that the user should see about how it was read."""
    white_ids: tuple[int, ...] = ()
    """Where white alone was read as id 1: the ids that white has beside other labels."""

    @classmethod
    def of(cls, array: np.ndarray, known: Iterable[Label] = ()) -> Mask:
        """With the known labels, and a numbered one for every other id in the array."""
        labels = {label.id: label for label in known}
        if not labels.keys() >= set(range(1, int(array.max()) + 1)):
            labels = {id: Label.numbered(id) for id in ids_in(array)} | labels
        return cls(array, tuple(labels[id] for id in sorted(labels)))

    def among(self, ids: Collection[int]) -> Mask:
        """As one of a set of masks with these ids, where a lone white may be one of them."""
        id = next((id for id in self.white_ids if id in ids), None)
        if id is None:
            return self
        array = self.array * np.min_scalar_type(id).type(id)
        return replace(self, array=array, labels=(Label.numbered(id),), white_ids=())


def renumbered(labels: Iterable[Label], others: Iterable[Label]) -> tuple[Label, Label] | None:
    """A structure that both name but give different ids, as in the first and in the second."""
    ours, theirs = _by_name(labels), _by_name(others)
    for name in sorted(ours.keys() & theirs.keys()):
        if {label.id for label in ours[name]}.isdisjoint(label.id for label in theirs[name]):
            return ours[name][0], theirs[name][0]
    return None


def _by_name(labels: Iterable[Label]) -> dict[str, list[Label]]:
    found: dict[str, list[Label]] = {}
    for label in labels:
        if label.is_named:
            found.setdefault(label.name.casefold(), []).append(label)
    return found


def ids_in(array: np.ndarray) -> list[int]:
    """The ids other than 0 that occur, in order."""
    # Masks are mostly runs of one value, and only the start of a run can be new.
    flat = array.ravel(order="K")
    starts = np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1])
    return [int(id) for id in np.unique(starts) if id]


def hex_colour(rgb: Iterable[float]) -> str:
    """Three values from 0 to 255 as #rrggbb."""
    return "#" + bytes(min(255, max(0, round(value))) for value in rgb).hex()


def labels_to_json(labels: Iterable[Label]) -> str:
    return json.dumps([asdict(label) for label in labels])


def labels_from_json(text: str) -> tuple[Label, ...]:
    labels = tuple(Label(**fields) for fields in json.loads(text))
    for id, name, colour in map(astuple, labels):
        is_id = type(id) is int and 0 < id <= MOST_IDS
        if not (is_id and isinstance(name, str) and re.fullmatch("#[0-9a-fA-F]{6}", colour)):
            raise ValueError("These are not labels.")
    return labels
