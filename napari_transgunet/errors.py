"""Failures that the user can put right."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """One sentence naming the cause and the remedy, shown to the user with no traceback."""


def first_problem(error: "ValidationError") -> str:
    """The first field that is wrong, and how."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg']}"
