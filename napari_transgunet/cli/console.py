"""What every command prints besides its result: errors, warnings and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from napari_transgunet.errors import InputError, refused


def report(kind: str, message: object) -> None:
    """One line on standard error, such as "Error: ..." or "Warning: ..."."""
    print(f"{kind}: {message}", file=sys.stderr)


@contextmanager
def system_failures(subject: object) -> Iterator[None]:
    """Turn what the system refuses, such as a path or memory, into one sentence."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{subject} needs more memory than is free; close programs.") from None
    except OSError as error:
        raise refused(f"use {error.filename or subject}", error, "check the path") from error


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share done, from 0 to 1, and a short status."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (shown and console.is_terminal),
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda done, status: bar.update(task, completed=done, description=f"{title} {status}")
