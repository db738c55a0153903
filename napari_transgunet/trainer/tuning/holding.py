"""Which patients are kept out of training, to judge the new model by."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from napari_transgunet.models.card import Card
from napari_transgunet.trainer.tuning.study import Entry

ENOUGH = 3
"""Held-out patients, for a verdict."""
_FIRST_AT = 15
"""With no model to compare with, fewer patients than this are all needed for learning."""


def patients(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Copies of one scan are one patient's too. The order is arbitrary, but always the same."""
    joined = DisjointSet([key for x in entries for key in (x.mark, ("patient", x.patient))])
    for entry in entries:
        joined.merge(entry.mark, ("patient", entry.patient))
    groups: dict[object, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.mark):
        groups.setdefault(joined[entry.mark], []).append(entry)
    return list(groups.values())


def hold_out(entries: Sequence[Entry], earlier: Sequence[Card], has_rival: bool) -> list[Entry]:
    """Those that the data or an `earlier` round held out, and more up to about a fifth, of whom
    no earlier round has learned."""
    lineages = [card.lineage for card in earlier if card.lineage]
    before = {mark for lineage in lineages for mark in lineage.held_out}
    learned = {mark for lineage in lineages for mark in lineage.learned}
    groups = patients(entries)
    held = [g for g in groups if any(x.is_set_aside or x.mark in before for x in g)]
    if not any(entry.is_set_aside for entry in entries):
        free = [g for g in groups if g not in held and learned.isdisjoint(x.mark for x in g)]
        free.sort(key=lambda group: (not _is_marked(group), not _is_corrected(group)))
        wanted = _wanted(len(groups), has_rival)
        # Those that needed no correcting cannot show a gain.
        missing = max(wanted - len(held), min(wanted, ENOUGH) - sum(map(_is_corrected, held)))
        missing = min(missing, max(wanted - len(held), sum(map(_is_corrected, free))))
        marked = sum(_is_marked(group) for group in groups if group not in held)
        # At least half of those that show a structure are left to learn from.
        held += free[: max(0, min(missing, marked // 2))]
    return [entry for group in held for entry in group]


def _wanted(count: int, has_rival: bool) -> int:
    if count < _FIRST_AT:
        return min(ENOUGH, count // 2 - 1) if has_rival else 0
    return min(count // 5, 4 + count // 20)


def _is_corrected(group: Sequence[Entry]) -> bool:
    return any(entry.is_corrected for entry in group)


def _is_marked(group: Sequence[Entry]) -> bool:
    return any(entry.is_marked for entry in group)
