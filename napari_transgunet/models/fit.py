"""Whether a scan is of the kind that a model learned from."""

from collections.abc import Mapping

import numpy as np

from napari_transgunet.models.card import Card
from napari_transgunet.scans.orientation import View
from napari_transgunet.scans.scan import Scan


def mismatches(scan: Scan, card: Card, view: View) -> tuple[str, ...]:
    """A sentence for each reason not to take this model's mask of this scan as routine."""
    found = []
    if scan.modality and card.modalities and scan.modality not in card.modalities:
        known = " and ".join(card.modalities)
        found.append(
            f"This is a {scan.modality} scan and {card.name} learned from {known}; "
            "check the mask closely."
        )
    if not card.preprocessing.colour and _is_colourful(scan):
        found.append(
            f"This is a colour picture and {card.name} learned from grey ones; "
            "check the mask closely."
        )
    if card.preprocessing.plane == "axial":
        if not view.letters:
            found.append(
                "The scan's orientation is unknown, so it was taken as axial with the patient's "
                "right on the left; check the sides."
            )
        elif view.letters[-2:] != "PL":
            found.append(
                f"This slice is not axial and {card.name} learned from axial ones; "
                "open the whole series or check the mask closely."
            )
    return tuple(found)


def best_fit(scan: Scan, cards: Mapping[str, Card]) -> str:
    """The key of the model that suits the scan's modality, then its colour, then its kind."""
    colourful, is_body = _is_colourful(scan), scan.is_volume or scan.geometry.is_placed

    def fit(key: str) -> tuple[bool, ...]:
        settings = cards[key].preprocessing
        return (
            scan.modality in cards[key].modalities,
            settings.colour == colourful,
            (settings.plane == "axial") == is_body,
        )

    return max(cards, key=fit)


def _is_colourful(scan: Scan) -> bool:
    if not scan.is_rgb:
        return False
    picture = scan.array[0] if scan.is_volume else scan.array
    sample = np.asarray(picture[::8, ::8, :3], np.float32)
    return bool(np.ptp(sample, axis=-1).mean() > 0.05 * sample.max())
