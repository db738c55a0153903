"""Silence for libraries whose warnings quote a header, and so may name the patient.

`warnings.catch_warnings` puts back the filters that it found. Where two threads read at once, the
first to finish would unmute the other, and the last would leave the whole program muted.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_holders: list[None] = []


class _WhileHeld(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return bool(_holders) or category is cls


class _Muted(Warning, metaclass=_WhileHeld):
    """To a filter, every warning is one of these for as long as any thread is `quiet`."""


@contextmanager
def quiet() -> Iterator[None]:
    _holders.append(None)
    try:
        warnings.simplefilter("ignore", _Muted)
        yield
    finally:
        _holders.pop()
