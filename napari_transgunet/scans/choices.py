"""Asking which of several scans or segments in one place is meant."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_transgunet.errors import InputError
from napari_transgunet.scans.decoding import MOST_ALONG_AN_AXIS

_MOST_LISTED = 40


@dataclass(frozen=True)
class Choice:
    """One thing that could be opened."""

    description: str
    modality: str | None
    size: tuple[int, ...]
    """Columns, rows and, for a volume, slices."""
    options: dict[str, Any]
    """The keyword arguments that open it."""

    def __str__(self) -> str:
        picks = ", ".join(f"{k} {v}" for k, v in self.options.items() if k != "whole_series")
        facts = (self.description, self.modality, " x ".join(map(str, self.size)))
        return f"{picks}: {', '.join(filter(None, facts))}"


class ChoiceNeeded(InputError):
    """The path holds several things. Call again with the `options` of one of `choices`."""

    def __init__(self, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(question, choices)
        self.question = question
        self.choices = tuple(choices)

    def __str__(self) -> str:
        lines = [str(choice) for choice in self.choices[:_MOST_LISTED]]
        if len(self.choices) > _MOST_LISTED:
            lines.append(f"... up to {self.choices[-1]}")
        return "\n  ".join([self.question, *lines])


def pick_volume(path: Path, volume: int | None, count: int, shape: tuple[int, ...]) -> int:
    """The index of the volume to read from a file that holds `count` of this shape."""
    if count > MOST_ALONG_AN_AXIS:
        raise InputError(
            f"{path} claims {count:,} volumes, above the limit of {MOST_ALONG_AN_AXIS:,}; "
            "export it again."
        )
    choices = [
        Choice(f"{index + 1} of {count}", None, shape[::-1], {"volume": index})
        for index in range(count)
    ]
    return pick_among(path, volume, choices)


def pick_among(
    path: Path,
    volume: int | None,
    choices: Sequence[Choice],
    things: str = "volumes, such as time points",
) -> int:
    """`volume` if it is one of `choices`. It may be left out where there is only one."""
    count = len(choices)
    if volume is None and count > 1:
        question = f"{path} holds {count} {things}; choose one with --volume:"
        raise ChoiceNeeded(question, choices)
    if volume is not None and not 0 <= volume < count:
        raise InputError(f"{path} has no volume {volume}; choose from 0 to {count - 1}.")
    return volume or 0
