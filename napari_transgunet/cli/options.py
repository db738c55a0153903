"""Options that several commands share."""

from typing import Annotated

from typer import Option

Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
