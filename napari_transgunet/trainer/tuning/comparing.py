"""Whether the new model is better than the earlier one, on patients that neither learned from.

A mask that was accepted unchanged gives the model that drew it a Dice of 1, which no other can
beat. So models are compared where the truth differs from the earlier one's mask, and elsewhere the
new one only has to agree well.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from napari_transgunet.measuring.overlap import dice, mean_score
from napari_transgunet.models.lineage import LabelScores, Verdict
from napari_transgunet.scans.labels import Label
from napari_transgunet.trainer import IGNORED
from napari_transgunet.trainer.examples import Example
from napari_transgunet.trainer.tuning.holding import ENOUGH

_SAME = 0.99
"""Another device draws a few pixels differently."""
_AGREES = 0.9
_LEAST_GAIN = 0.005
_MOST_LABEL_LOSS = 0.03
_SPECK = 0.01
"""Of a slice: a false finding of this size counts half as much as a large one."""


@dataclass(frozen=True)
class Outcome:
    """Of one label in one case."""

    position: int
    gain: float
    before: float | None = None
    after: float | None = None
    agreement: float | None = None
    is_corrected: bool = False
    is_present: bool = True


def outcomes(
    example: Example, old: np.ndarray | None, new: np.ndarray, kept: Collection[int] = ()
) -> list[Outcome]:
    """`old` and `new` are the models' class numbers on the scan's grid. The labels at the positions
    `kept`, which nobody accepted, should stay as the earlier model draws them."""
    found = []
    truth, drawn = example.slices(example.classes), example.slices(new)
    earlier = None if old is None else example.slices(old)
    for position in np.flatnonzero(example.known.any(0)).tolist():
        known = example.known[:, position]
        valid = truth[known] != IGNORED
        wanted, after = truth[known] == position + 1, (drawn[known] == position + 1) & valid
        if earlier is not None:
            before = (earlier[known] == position + 1) & valid
            found.append(_compared(position, wanted, before, after))
        elif (score := dice(after, wanted)) is not None:
            found.append(Outcome(position, score, after=score))
    free = example.classes == 0
    for position in kept if old is not None else ():
        was, now = ((x == position + 1) & free for x in (old, new))
        if not example.known[:, position].any() and was.sum() > _SPECK * truth[0].size:
            agreement = _dice(now, was)
            found.append(Outcome(position, min(0, agreement - _AGREES), agreement=agreement))
    return found


def _compared(position: int, truth: np.ndarray, old: np.ndarray, new: np.ndarray) -> Outcome:
    if not truth.any():
        was, now = (x.sum() / (x.sum() + _SPECK * truth[0].size) for x in (old, new))
        return Outcome(position, (was - now) / 2, is_corrected=bool(was), is_present=False)
    scores = np.array([dice(*pair) for pair in zip(old, truth, strict=True)], float)
    if not (scores < _SAME).any():
        agreement = _dice(new, truth)
        return Outcome(position, min(0, agreement - _AGREES), agreement=agreement)
    same = scores >= _SAME
    before, after = (_dice(x[~same], truth[~same]) for x in (old, new))
    agreement, share = _dice(new[same], truth[same]), truth[same].sum() / (truth | old).sum()
    gain = share * min(0, agreement - _AGREES) + (1 - share) * (after - before)
    return Outcome(position, gain, before, after, agreement if share else None, is_corrected=True)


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


def verdict(
    by_patient: Sequence[Sequence[Outcome]], has_rival: bool, lost: Sequence[str] = ()
) -> tuple[Verdict, str]:
    """Better means better on average, by more than the standard error, and for most patients;
    with no label clearly worse or `lost`; and not by leaving out structures that are there."""
    everything = [x for own in by_patient for x in own]
    before, after = (_mean(getattr(x, name) for x in everything) for name in ("before", "after"))
    if not has_rival:
        if after is None:
            return "first", "This is a first model. There are too few cases to tell how good it is."
        return "first", f"This is a first model, with Dice {after:.2f} on {_held(len(by_patient))}."
    corrected = [own for own in by_patient if any(x.is_corrected for x in own)]
    if len(corrected) < ENOUGH:
        return "too few", (
            f"There are too few cases to tell if it is better: that takes {ENOUGH} held-out "
            f"patients whose masks needed correcting, and there are {len(corrected)}."
        )
    worst_label = min(
        fmean(x.gain for x in everything if x.position == position)
        for position in {x.position for x in everything}
    )
    gains = [fmean(x.gain for x in own) for own in by_patient if own]
    is_better = (
        fmean(gains) > max(_LEAST_GAIN, stdev(gains) / len(gains) ** 0.5)
        and 2 * sum(sum(x.gain for x in own) > 0 for own in corrected) >= len(corrected)
        and worst_label > -_MOST_LABEL_LOSS
        and (_mean(x.gain for x in everything if x.is_present) or 0) > -_LEAST_GAIN
    )
    figures = f" on {_held(len(corrected))}"
    if before is not None and after is not None:
        figures += f": Dice {before:.2f} before and {after:.2f} after"
    if lost:
        return "not better", f"The new model no longer draws {', '.join(lost)}. Compared{figures}."
    if is_better:
        return "better", f"The new model is better{figures}."
    is_mixed = (after or 0) > (before or 0) + _LEAST_GAIN
    return "not better", f"The new model is not {'consistently ' * is_mixed}better{figures}."


def _held(count: int) -> str:
    return f"{count} held-out patient{'s' * (count != 1)}"


def _dice(drawn: np.ndarray, truth: np.ndarray) -> float:
    score = dice(drawn, truth)
    return 1.0 if score is None else score


def _mean(scores: Iterable[float | None]) -> float | None:
    mean = mean_score(scores)
    return None if mean is None else round(mean, 4)
