"""Gathers the commands and turns bad input into one sentence."""

import sys

import typer

from napari_transgunet.cli.console import report
from napari_transgunet.errors import InputError

app = typer.Typer(
    help="Segment medical images with TransGUNet and ATFF.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(sys.argv[1:], prog_name="transgunet")
    except InputError as error:
        report("Error", error)
        sys.exit(1)
