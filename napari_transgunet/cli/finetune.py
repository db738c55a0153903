"""`transgunet finetune`"""

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from napari_transgunet.cli.console import progress_bar, report
from napari_transgunet.cli.options import Device

if TYPE_CHECKING:
    from napari_transgunet.models.lineage import Lineage
    from napari_transgunet.trainer.checkpoint import Standing


def finetune(
    data: Annotated[Path, Argument(help="A project, or a folder with images/ and masks/.")],
    out: Annotated[Path, Option(help="Receives the new model.")],
    model: Annotated[
        str | None,
        Option(help='The model to go on from; by default a project\'s own. "" starts a new task.'),
    ] = None,
    minutes: Annotated[float, Option(help="The time budget.")] = 2,
    pictures: Annotated[
        Path | None, Option(help="A PNG file for held-out cases before and after.")
    ] = None,
    device: Device = "auto",
    events: Annotated[bool, Option("--events", hidden=True)] = False,
) -> None:
    """Learn from accepted masks, and say whether it helped. Ctrl+C keeps the best so far."""
    started, stop, learning = time.monotonic(), Event(), Event()
    # Threads that spin while they wait bring training almost to a halt on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    if events:
        _serve_dock(stop)
    from napari_transgunet.trainer.tuning import finetuning

    with progress_bar("Fine-tuning", shown=not events) as show, _interruptible(stop, learning):

        def progress(now: Standing) -> None:
            learning.set()
            show(now.done, f"loss {now.loss:.3f}" if now.done < 1 else "and scoring")
            if events:
                _emit(done=now.done, seconds=now.seconds, loss=now.loss, dice=now.dice)

        announce = (lambda text: _emit(note=text)) if events else partial(report, "Note")

        def should_stop() -> bool:
            if (is_asked := stop.is_set()) and not events:
                report("Stopping", "The best so far is scored and kept, unless you stop again.")
            return is_asked

        watcher = finetuning.Watcher(announce, progress, should_stop, started)
        card = finetuning.finetune(data, out, model, minutes, device, watcher, pictures)
    if card.lineage and not events:
        _describe(card.lineage)
        print(out)


def _describe(lineage: Lineage) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("Label", "Cases", "Dice before", "Dice after", "Agreement", box=None)
    for row in lineage.scores:
        figures = ("-" if x is None else f"{x:.3f}" for x in (row.before, row.after, row.agreement))
        table.add_row(Text(row.name), str(row.cases), *figures)
    if lineage.scores:
        Console(stderr=True).print(table)
    report("Result", lineage.summary)


@contextmanager
def _interruptible(stop: Event, learning: Event) -> Iterator[None]:
    """Before there is anything to keep, and a second time, Ctrl+C ends the command."""

    def interrupted(*_: object) -> None:
        if stop.is_set() or not learning.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _serve_dock(stop: Event) -> None:
    """The dock writes to ask for a stop. If it closes the pipe, nobody awaits the result."""
    import psutil

    with suppress(psutil.Error):  # The viewer goes first.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    # On Windows, imports and new processes hang while a thread waits on standard input itself.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def obey() -> None:
        while os.read(pipe, 64):
            stop.set()
        os._exit(1)

    Thread(target=obey, daemon=True).start()


def _emit(**fields: object) -> None:
    print(json.dumps(fields), flush=True)
