"""`transgunet train`"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from napari_transgunet.cli.console import progress_bar, report, system_failures
from napari_transgunet.cli.options import Device

if TYPE_CHECKING:
    from napari_transgunet.trainer.checkpoint import Standing


def train(
    recipe: Annotated[Path, Argument(help="A TOML file, such as those in training/.")],
    data: Annotated[Path, Option(help="The folder of labelled scans.")],
    out: Annotated[Path, Option(help="Receives the model. A run stopped here goes on.")],
    steps: Annotated[int | None, Option(min=1, help="Stop after this many steps.")] = None,
    minutes: Annotated[float | None, Option(help="Stop after this many minutes.")] = None,
    encoder_weights: Annotated[
        str | None, Option(help="imagenet, random, or a file of ImageNet weights.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A change to the recipe: schedule.batch_size=4.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Train a model from a recipe."""
    from napari_transgunet.runtimes.devices import launch_rank
    from napari_transgunet.trainer.recipe import read_recipe

    given = {
        "schedule.steps": steps,
        "schedule.minutes": minutes,
        "encoder_weights": encoder_weights,
    }
    changes = [
        f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in given.items() if v is not None
    ]
    plan = read_recipe(recipe, [*(settings or ()), *changes])

    from napari_transgunet.trainer import training

    speaks = launch_rank().number == 0
    reported = None
    with progress_bar("Training", shown=speaks) as show, _log_failures(out):

        def progress(now: Standing) -> None:
            nonlocal reported
            show(now.done, f"step {now.step}, loss {now.loss:.3f}")
            if speaks and now.dice != reported:
                reported = now.dice
                report(f"Step {now.step}", f"validation Dice {now.dice:.3f}")

        training.train(plan, data, out, device, progress, partial(report, "Note"))
    if speaks:
        print(out)


@contextmanager
def _log_failures(out: Path) -> Iterator[None]:
    """On a full disk, TensorBoard's thread prints a traceback and the next step fails as well."""
    hook = threading.excepthook
    threading.excepthook = lambda x: isinstance(x.exc_value, OSError) or hook(x)
    try:
        with system_failures(out):
            yield
    finally:
        threading.excepthook = hook
