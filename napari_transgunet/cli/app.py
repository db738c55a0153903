"""Gathers the commands, and turns bad input or Ctrl+C into one sentence."""

import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

from napari_transgunet.cli.adopt import adopt
from napari_transgunet.cli.console import report, system_failures
from napari_transgunet.cli.download import download
from napari_transgunet.cli.evaluate import evaluate
from napari_transgunet.cli.export import export
from napari_transgunet.cli.finetune import finetune
from napari_transgunet.cli.info import info
from napari_transgunet.cli.models import models
from napari_transgunet.cli.segment import segment
from napari_transgunet.cli.train import train
from napari_transgunet.cli.view import view
from napari_transgunet.errors import InputError

_HELP = ["-h", "--help"]


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *_HELP, "--version")
        return super().parse_args(ctx, args if is_named else ["view", *args])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            report("Stopped", "What was finished is kept, and no file is half-written.")
            raise


app = Typer(
    cls=_Commands,
    context_settings={"help_option_names": _HELP},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (view, models, download, info, segment, evaluate, train, finetune, adopt, export):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"napari-transgunet {version('napari-transgunet')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Segment medical images with TransGUNet and ATFF. With no command, open napari."""


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe may not take every letter.
    try:
        with system_failures("transgunet"):
            app(arguments, prog_name="transgunet")  # Given None, it expands *.nii on Windows.
    except InputError as error:
        report("Error", error)
        sys.exit(1)
