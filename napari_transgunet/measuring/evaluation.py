"""The scores of a set of cases, and their means."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from napari_transgunet.measuring.overlap import mean_score
from napari_transgunet.measuring.pairing import CaseFiles
from napari_transgunet.measuring.scores import DISTANCES, OVER_THRESHOLDS, TITLES, Status

Values = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Row:
    """One label in one case."""

    files: CaseFiles
    label: int
    status: Status
    values: dict[str, float]
    unit: str
    """Of its distances: "mm" or "px"."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    rows: list[Row]
    names: dict[int, str]
    """Of the labels that were scored."""
    probabilities: bool
    warnings: list[str]
    true_ids: tuple[int, ...] = ()
    """Those that the truth names or holds, with which a case is read again."""
    ignored_id: int | None = None

    @property
    def keys(self) -> list[str]:
        """The scores that apply. A label mask is the same at every threshold."""
        return [key for key in TITLES if self.probabilities or key not in OVER_THRESHOLDS]

    @cached_property
    def unit(self) -> str:
        """Of the mean distances, which leave out cases in the other unit."""
        measured = [row for row in self.rows if row.status == "found"] or self.rows
        return "mm" if any(row.unit == "mm" for row in measured) else "px"

    @cached_property
    def by_label(self) -> dict[int, list[Row]]:
        return {id: [row for row in self.rows if row.label == id] for id in self.names}

    @cached_property
    def by_case(self) -> dict[str, list[Row]]:
        cases: dict[str, list[Row]] = {}
        for row in self.rows:
            cases.setdefault(row.files.name, []).append(row)
        return cases

    @cached_property
    def mean(self) -> Values:
        """The mean of the labels' means, so that each label weighs the same."""
        means = [self.mean_of(rows) for rows in self.by_label.values()]
        return {key: mean_score(values[key] for values in means) for key in self.keys}

    def mean_of(self, rows: Sequence[Row], unit: str | None = None) -> Values:
        return {
            key: mean_score(row.values[key] for row in self.having(key, rows, unit))
            for key in self.keys
        }

    def having(self, key: str, rows: Sequence[Row], unit: str | None = None) -> list[Row]:
        """The rows that count towards a mean of this score."""
        alike = [row for row in rows if key not in DISTANCES or row.unit == (unit or self.unit)]
        return [row for row in alike if key in row.values]


def count_statuses(rows: Sequence[Row]) -> dict[str, int]:
    counts = Counter(row.status for row in rows)
    return {status: counts[status] for status in get_args(Status)}
