"""`transgunet finetune` and `transgunet adopt`"""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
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
    from napari_transgunet.trainer.tuning import finetuning

    if events:  # Only now: on Windows, some libraries hang on import while a thread reads stdin.
        Thread(target=_obey, args=(stop,), daemon=True).start()

    with progress_bar("Fine-tuning", shown=not events) as show, _interruptible(stop, learning):

        def progress(now: "Standing") -> None:
            learning.set()
            show(now.done, f"loss {now.loss:.3f}" if now.done < 1 else "and scoring")
            if events:
                _emit(done=now.done, seconds=now.seconds, loss=now.loss, dice=now.dice)

        announce = (lambda text: _emit(note=text)) if events else partial(report, "Note")
        watcher = finetuning.Watcher(announce, progress, stop.is_set, started)
        card = finetuning.finetune(data, out, model, minutes, device, watcher, pictures)
    if card.lineage and not events:
        _describe(card.lineage)
        print(out)


def adopt(
    project: Annotated[Path, Argument(help="The project's folder.")],
    model: Annotated[str, Argument(help="A model folder, or a starter model's name.")],
) -> None:
    """Make a model the one that a project segments with. A folder is copied into the project."""
    from napari_transgunet.models.folder import read_card
    from napari_transgunet.models.loading import model_folder, starter_cards
    from napari_transgunet.projects import versions
    from napari_transgunet.projects.project import Project

    folder = model_folder(model)
    with Project(project) as opened:
        key = model if model in starter_cards() else str(versions.take_in(opened, folder).folder)
        versions.use(opened, key, read_card(folder))
    print(key)


def _describe(lineage: "Lineage") -> None:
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


def _obey(stop: Event) -> None:
    """The dock writes to ask for a stop. If it closes the pipe, nobody awaits the result."""
    while os.read(sys.stdin.fileno(), 64):
        stop.set()
    os._exit(1)


def _emit(**fields: object) -> None:
    print(json.dumps(fields), flush=True)
