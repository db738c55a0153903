"""The earlier model and the new one, each run as a user would run it, on the held-out cases."""

from collections.abc import Iterable
from pathlib import Path

from napari_transgunet.models.model import Model
from napari_transgunet.projects.labelling import lookup
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.tuning import pictures
from napari_transgunet.trainer.tuning.comparing import Outcome, outcomes


def contest(
    patients: Iterable[Iterable[Example]],
    rival: Model | None,
    model: Model,
    old_ids: dict[int, int],
    pictures_path: Path | None,
) -> list[list[Outcome]]:
    """By patient. `old_ids` gives the rival's id for the position of each label that it has."""
    new_numbers = lookup({label.id: number for number, label in enumerate(model.card.labels, 1)})
    old_numbers = lookup({id: position + 1 for position, id in old_ids.items()})
    kept = [position for position in old_ids if position < len(model.card.labels)]
    by_patient, pairs = list[list[Outcome]](), []
    for examples in patients:
        by_patient.append([])
        for example in examples:
            old = old_numbers[rival.segment(example.scan).labels] if rival else None
            new = new_numbers[model.segment(example.scan).labels]
            found = outcomes(example, old, new, kept)
            by_patient[-1] += found
            if pictures_path and found:
                picture = pictures.pair(example, old, new, model.card.preprocessing)
                pairs.append((sum(x.gain for x in found), picture))
    if pictures_path and pairs:
        pictures.save(pairs, pictures_path)
    return by_patient
