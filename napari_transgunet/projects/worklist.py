"""The order in which cases are reviewed."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from napari_transgunet.projects.records import Case

STATES = ("flagged", "edited", "segmented", "new", "accepted")


def _name(case: Case) -> str:
    """With numbers padded, so that scan 9 comes before scan 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), case.name.casefold())


def _doubt(case: Case) -> tuple[bool, float, str]:
    doubt = case.summary.uncertainty
    return case.summary.stage == "accepted", 1 if doubt is None else -doubt, _name(case)


ORDERS: dict[str, Callable[[Case], Any]] = {
    "name": _name,
    "state": lambda case: (STATES.index(case.state), _name(case)),
    "most uncertain first": _doubt,
}


def ordered(cases: Iterable[Case], order: str) -> list[Case]:
    """`order` is a key of ORDERS."""
    return sorted(cases, key=ORDERS[order])


def next_case(cases: Sequence[Case], after: str | None) -> Case | None:
    """The next that is neither accepted nor flagged, going round to the start."""
    start = next((number + 1 for number, case in enumerate(cases) if case.id == after), 0)
    waiting = (case for case in [*cases[start:], *cases[:start]] if case.id != after)
    return next((case for case in waiting if case.state not in ("accepted", "flagged")), None)
