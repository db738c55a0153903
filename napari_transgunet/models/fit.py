"""Whether a scan is of the kind that a model learned from."""

from collections.abc import Mapping, Sequence

import numpy as np

from napari_transgunet.models.card import Card
from napari_transgunet.models.looks import traits
from napari_transgunet.models.preprocessing import PLANES, Slicer
from napari_transgunet.scans.scan import Scan

_NEAREST_SHARE = 0.2


def mismatches(slicer: Slicer, card: Card) -> tuple[str, ...]:
    """A sentence for each reason not to take this model's mask of this scan as routine."""
    scan, view, found = slicer.scan, slicer.view, []
    if scan.modality and card.modalities and scan.modality not in card.modalities:
        known = " and ".join(card.modalities)
        found.append(
            f"This scan is {scan.modality} and {card.name} learned from {known}; "
            "check the mask closely."
        )
    if not card.preprocessing.colour and is_colourful(scan):
        found.append(
            f"This is a colour picture and {card.name} learned from grey ones; "
            "check the mask closely."
        )
    if card.preprocessing.colour and card.modalities and _colourfulness(scan) < 0.002:
        found.append(
            f"This scan is grey and {card.name} learned from colour pictures; "
            "check the mask closely."
        )
    if card.least_width and (width := slicer.width()) and width < card.least_width:
        found.append(
            f"This scan shows about {width:.0f} mm from side to side, less than any body that "
            f"{card.name} learned from; check that it is the right part and the right model."
        )
    if card.preprocessing.hounsfield_window and not slicer.window and _is_flat(slicer.sample()):
        found.append(
            "This looks like a CT that was rescaled out of Hounsfield units, which hides its soft "
            "tissue from the model; export it in Hounsfield units."
        )
    if (plane := card.preprocessing.plane) != "stored":
        if not view.letters:
            found.append(
                f"The scan's orientation is unknown, so it was taken as {plane} in the "
                "radiological view; check the sides."
            )
        elif view.letters[-2:] != ("PL", "IL", "IP")[PLANES.index(plane)]:
            found.append(
                f"This slice is not {plane} and {card.name} learned from {plane} ones; "
                "open the whole series or check the mask closely."
            )
    return tuple(found)


def unfamiliar(strangeness: Sequence[float], card: Card) -> tuple[str, ...]:
    """A volume may reach far beyond what the model knows, so its nearest slices decide."""
    if not strangeness or np.quantile(strangeness, _NEAREST_SHARE) <= 1:
        return ()
    return (
        f"This scan does not look like those that {card.name} learned from, so its mask may be "
        "meaningless; check the model, and the mask.",
    )


def best_fit(scan: Scan, cards: Mapping[str, Card]) -> str:
    """The key of the model that suits the scan's modality, its colour, its kind, then its look."""
    colourful, seen = is_colourful(scan), traits(scan)

    def fit(key: str) -> tuple[float, ...]:
        settings, look = cards[key].preprocessing, cards[key].look
        return (
            scan.modality in cards[key].modalities,
            settings.colour == colourful,
            settings.plane != "stored" and (scan.is_volume or scan.geometry.is_placed),
            look.likeness(seen) if look else -np.inf,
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


def is_colourful(scan: Scan) -> bool:
    return _colourfulness(scan) > 0.05


def _colourfulness(scan: Scan) -> float:
    if not scan.is_rgb:
        return 0
    picture = scan.array[0] if scan.is_volume else scan.array
    sample = np.asarray(picture[::8, ::8, :3], np.float32)
    return float(np.ptp(sample, axis=-1).mean() / (sample.max() or 1))
