"""Failures that the user can put right."""

from errno import EACCES, ENOSPC
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """One sentence naming the cause and the remedy, shown to the user with no traceback."""


def refused(action: str, error: OSError, remedy: str) -> InputError:
    """For what the system would not do. `remedy` is for causes that have none of their own."""
    if error.errno == ENOSPC:
        remedy = "free some space, or choose another disk"
    elif error.errno == EACCES:  # Windows says the same of a file that Excel has open.
        remedy = "check its permissions, and close it in other programs"
    return InputError(f"Cannot {action} ({error.strerror or error}); {remedy}.")


def first_problem(error: ValidationError) -> str:
    """The first field that is wrong, and how."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg']}"
