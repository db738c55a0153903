"""Failures that the user can put right."""


class InputError(ValueError):
    """One sentence naming the cause and the remedy, shown to the user with no traceback."""
