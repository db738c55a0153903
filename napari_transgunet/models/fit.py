"""Whether a scan is of the kind that a model learned from."""

from collections.abc import Mapping

import numpy as np

from napari_transgunet.models.card import Card
from napari_transgunet.models.preprocessing import Slicer
from napari_transgunet.scans.scan import Scan


def mismatches(slicer: Slicer, card: Card) -> tuple[str, ...]:
    """A sentence for each reason not to take this model's mask of this scan as routine."""
    scan, view, found = slicer.scan, slicer.view, []
    if scan.modality and card.modalities and scan.modality not in card.modalities:
        known = " and ".join(card.modalities)
        found.append(
            f"This scan is {scan.modality} and {card.name} learned from {known}; "
            "check the mask closely."
        )
    if not card.preprocessing.colour and _is_colourful(scan):
        found.append(
            f"This is a colour picture and {card.name} learned from grey ones; "
            "check the mask closely."
        )
    if card.preprocessing.hounsfield_window and not slicer.window and _is_flat(slicer.sample()):
        found.append(
            "This looks like a CT that was rescaled out of Hounsfield units, which hides its soft "
            "tissue from the model; export it in Hounsfield units."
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


def _is_flat(values: np.ndarray) -> bool:
    """Whether the body's values differ little beside their distance from air, as only in CT."""
    values = values[np.isfinite(values)].astype(float)
    body = values[values > values.mean()] if values.size else values
    if not body.size:
        return False
    body = body[body >= body.mean() - body.std()]  # padding can lie far enough down to let air in
    low, middle, high = np.percentile(body, [25, 50, 75])
    return bool(0 < high - low < 0.2 * (middle - values.min()))


def _is_colourful(scan: Scan) -> bool:
    if not scan.is_rgb:
        return False
    picture = scan.array[0] if scan.is_volume else scan.array
    sample = np.asarray(picture[::8, ::8, :3], np.float32)
    return bool(np.ptp(sample, axis=-1).mean() > 0.05 * sample.max())
