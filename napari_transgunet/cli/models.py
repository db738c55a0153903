"""`transgunet models`"""

import json
from textwrap import fill
from typing import Annotated

from typer import Option


def models(
    as_json: Annotated[bool, Option("--json", help="Print the whole cards as JSON.")] = False,
) -> None:
    """List the starter models."""
    from napari_transgunet.models.loading import starter_cards

    cards = starter_cards().values()
    if as_json:
        print(json.dumps([card.model_dump(mode="json") for card in cards], indent=2))
        return
    for card in cards:
        print(f"{card.name}: {card.summary}")
        lines = {
            "Labels": ", ".join(f"{label.id} {label.name}" for label in card.labels),
            "Dice": "; ".join(f"{score.dice:.3f} on {score.data}" for score in card.scores),
            "Learned from": "; ".join(f"{c.name} ({c.authors}; {c.terms})" for c in card.credits),
        }
        for title, text in lines.items():
            print(fill(f"{title}: {text}", 100, initial_indent="  ", subsequent_indent="    "))
