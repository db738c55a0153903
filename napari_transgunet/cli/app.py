"""Gathers the commands and turns bad input into one sentence."""

import sys
from collections.abc import Callable, Sequence
from io import TextIOWrapper

import typer

from napari_transgunet.cli.console import report, system_failures
from napari_transgunet.cli.download import download
from napari_transgunet.cli.evaluate import evaluate
from napari_transgunet.cli.export import export
from napari_transgunet.cli.finetune import adopt, finetune
from napari_transgunet.cli.info import info
from napari_transgunet.cli.models import models
from napari_transgunet.cli.segment import segment
from napari_transgunet.cli.train import train
from napari_transgunet.cli.view import view
from napari_transgunet.errors import InputError

_COMMANDS: tuple[Callable[..., None], ...] = (
    view,
    models,
    download,
    info,
    segment,
    evaluate,
    train,
    finetune,
    adopt,
    export,
)
_HELP = ["-h", "--help"]

app = typer.Typer(
    help="Segment medical images with TransGUNet and ATFF. With no command, open napari.",
    context_settings={"help_option_names": _HELP},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in _COMMANDS:
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe may not take every letter.
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or words[0] not in (*_HELP, *(command.__name__ for command in _COMMANDS)):
        words.insert(0, "view")
    try:
        with system_failures(f"transgunet {words[0]}"):
            app(words, prog_name="transgunet")
    except InputError as error:
        report("Error", error)
        sys.exit(1)
