"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
ProjectFolder = Annotated[Path, Argument(help="The project's folder.")]
Series = Annotated[str | None, Option(help="Which of several series: its listed number or UID.")]
Volume = Annotated[int | None, Option(help="Which volume or time point, counting from 0.")]
