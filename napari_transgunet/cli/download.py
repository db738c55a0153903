"""`transgunet download`"""

from functools import partial
from typing import Annotated

from typer import Argument

from napari_transgunet.cli.console import report


def download(
    names: Annotated[
        list[str] | None, Argument(help="Models or folders; else all starters.")
    ] = None,
) -> None:
    """Fetch the encoders that models need, so that they work offline."""
    from napari_transgunet.models.folder import read_card
    from napari_transgunet.models.loading import model_folder, starter_cards

    for name in names or starter_cards():
        if encoder := read_card(model_folder(name)).hub_encoder:
            encoder.verified(partial(report, "Note"))
        print(f"{name} is ready to work offline.")
