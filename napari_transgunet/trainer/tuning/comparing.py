"""Whether the new model is better than the earlier one, on patients that neither learned from.

A mask that was accepted unchanged gives the model that drew it a Dice of 1, which no other can
beat. So models are compared where the truth differs from the earlier one's mask, and elsewhere the
new one only has to agree well.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from napari_transgunet.measuring.overlap import dice
from napari_transgunet.models.lineage import LabelScores, Verdict
from napari_transgunet.scans.labels import Label
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.tuning.holding import ENOUGH

_SAME = 0.99
"""Another device draws a few pixels differently."""
_AGREES = 0.9
_LEAST_GAIN = 0.002
_MOST_LABEL_LOSS = 0.03


@dataclass(frozen=True)
class Outcome:
    """Of one label in one case."""

    position: int
    before: float | None
    after: float | None
    agreement: float | None
    gain: float


def outcomes(example: Example, old: np.ndarray | None, new: np.ndarray) -> list[Outcome]:
    """`old` and `new` are the models' class numbers on the scan's grid."""
    found = []
    truth, drawn = example.slices(example.classes), example.slices(new)
    earlier = None if old is None else example.slices(old)
    for position in np.flatnonzero(example.known.any(0)).tolist():
        known = example.known[:, position]
        valid = truth[known] != IGNORED
        wanted, after = truth[known] == position + 1, (drawn[known] == position + 1) & valid
        if earlier is not None:
            found.append(
                _compared(position, wanted, (earlier[known] == position + 1) & valid, after)
            )
        elif (score := dice(after, wanted)) is not None:
            found.append(Outcome(position, None, score, None, score))
    return found


def _compared(position: int, truth: np.ndarray, old: np.ndarray, new: np.ndarray) -> Outcome:
    scores = np.array([dice(*pair) for pair in zip(old, truth, strict=True)], float)
    same = scores >= _SAME if (scores < _SAME).any() else np.ones(len(truth), bool)
    before, after = (_dice(x[~same], truth[~same]) if (~same).any() else None for x in (old, new))
    agreement = _dice(new[same], truth[same]) if same.any() else None
    share = (truth[same].sum() + 1) / ((truth | old).sum() + 1)
    gain = 0.0 if agreement is None else share * min(0, agreement - _AGREES)
    gain += 0.0 if before is None or after is None else (1 - share) * (after - before)
    return Outcome(position, before, after, agreement, float(gain))


def label_scores(found: Sequence[Outcome], labels: Sequence[Label]) -> tuple[LabelScores, ...]:
    by_label = [(x, [o for o in found if o.position == n]) for n, x in enumerate(labels)]
    return tuple(
        LabelScores(
            name=label.name,
            before=_mean(x.before for x in own),
            after=_mean(x.after for x in own),
            agreement=_mean(x.agreement for x in own),
            cases=len(own),
        )
        for label, own in by_label
        if own
    )


def verdict(by_patient: Sequence[Sequence[Outcome]], has_rival: bool) -> tuple[Verdict, str]:
    """Better means better on average, for most patients, and for no label clearly worse."""
    everything = [x for own in by_patient for x in own]
    if not has_rival:
        score, count = _mean(x.after for x in everything), len(by_patient)
        if score is None:
            return "first", "This is a first model. There are too few cases to tell how good it is."
        return "first", f"This is a first model. It scores Dice {score:.2f} on {_held(count)}."
    corrected = [own for own in by_patient if any(x.before is not None for x in own)]
    if len(corrected) < ENOUGH:
        return "too few", (
            f"There are too few cases to tell if it is better: that takes {ENOUGH} held-out "
            f"patients whose masks needed correcting, and there are {len(corrected)}."
        )
    gains = [fmean(x.gain for x in own) for own in by_patient if own]
    by_label = [
        fmean(x.gain for x in everything if x.position == position)
        for position in {x.position for x in everything}
    ]
    wins = sum(fmean(x.gain for x in own) > 0 for own in corrected)
    is_better = (
        fmean(gains) > _LEAST_GAIN
        and 2 * wins >= len(corrected)
        and min(by_label) > -_MOST_LABEL_LOSS
    )
    before, after = (_mean(getattr(x, name) for x in everything) for name in ("before", "after"))
    figures = f"Dice {before:.2f} before and {after:.2f} after, on {_held(len(corrected))}"
    if is_better:
        return "better", f"The new model is better: {figures}."
    is_mixed = (after or 0) > (before or 0) + _LEAST_GAIN
    return "not better", f"The new model is not {'clearly ' * is_mixed}better: {figures}."


def _held(count: int) -> str:
    return f"{count} held-out patient{'s' * (count != 1)}"


def _dice(drawn: np.ndarray, truth: np.ndarray) -> float:
    score = dice(drawn, truth)
    return 1.0 if score is None else score


def _mean(scores: Iterable[float | None]) -> float | None:
    counted = [score for score in scores if score is not None]
    return round(fmean(counted), 4) if counted else None
