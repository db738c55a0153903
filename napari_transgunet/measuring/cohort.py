"""From two folders to an Evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.cases import Case, read_case
from napari_transgunet.measuring.distance import distance_unit
from napari_transgunet.measuring.evaluation import Evaluation, Row
from napari_transgunet.measuring.pairing import CaseFiles, folder_of, listed_briefly, pair_files
from napari_transgunet.measuring.probabilities import are_probabilities
from napari_transgunet.measuring.scores import Scores, score
from napari_transgunet.scans.labels import Label, renumbered
from napari_transgunet.scans.truth import ignored_id, names_for_masks, read_known


@dataclass(frozen=True)
class _Scored:
    """What is kept of a case once its voxels are let go."""

    files: CaseFiles
    scores: dict[int, Scores]
    has_truth: np.ndarray
    unit: str
    notes: tuple[str, ...]
    white_ids: tuple[int, ...]

    def of(self, id: int) -> Scores:
        """Also for a label that only other cases turned out to have."""
        if id in self.scores:
            return self.scores[id]
        known = read_known(self.files.truth, [id], len(self.has_truth))
        return Scores("empty" if known[self.has_truth].any() else "unknown")


def evaluate_folders(
    pred: Path,
    truth: Path,
    *,
    images: Path | None = None,
    labels: Sequence[str] = (),
    probabilities: bool | None = None,
    progress: Callable[[float, str], None] = lambda done, status: None,
) -> Evaluation:
    """Score every pair of files. `labels` are ids or names, and by default all that occur.
    Whether the predictions are `probabilities` is by default told from their values."""
    pairs = pair_files(pred, truth, images)
    preds = [files.pred for files in pairs]
    graded = are_probabilities(preds) if probabilities is None else probabilities
    named = names_for_masks(folder_of(truth))
    ignored = ignored_id(named)
    listed = {id: name for id, name in named.items() if id != ignored}
    chosen = {_label_id(label, listed) for label in labels}
    stored: dict[int, str] = {}
    scored: dict[CaseFiles, _Scored] = {}

    def add(files: CaseFiles) -> None:
        case = read_case(files, graded, {*named, *stored}).ignoring(ignored)
        earlier = stored | listed
        for label in case.labels:
            stored.setdefault(label.id, label.name)
        ids = chosen or {*(label.id for label in case.labels), *case.predicted_ids}
        if graded:
            ids = chosen or {*listed, *stored} or {1}
            _require_one_label(ids | {id for done in scored.values() for id in done.scores}, files)
        scored[files] = _score_case(files, case, sorted(ids), earlier)

    for index, files in enumerate(pairs):
        progress(index / len(pairs), files.name)
        add(files)
    for files in pairs:  # A later mask may have shown that white is one of several labels.
        if stored.keys() & scored[files].white_ids:
            add(files)
    cases = list(scored.values())
    noted: dict[str, list[str]] = {}
    for case in cases:
        for note in dict.fromkeys(case.notes):
            noted.setdefault(note, []).append(case.files.name)
    ids = chosen or {*listed, *(id for case in cases for id in case.scores)} or {1}
    names = {id: Label.numbered(id, listed.get(id, stored.get(id))).name for id in sorted(ids)}
    rows = _rows(cases, list(names))
    notes = [f"{listed_briefly(cases)}: {note}" for note, cases in noted.items()]
    warnings = notes + _warnings(rows, names)
    return Evaluation(rows, names, graded, warnings, (*named, *stored), ignored)


def _renumberings(case: Case, names: dict[int, str]) -> list[str]:
    known = [Label.numbered(id, name) for id, name in names.items()]
    comparisons = (
        ("prediction", case.predicted_labels, case.labels),
        ("prediction", case.predicted_labels, known),
        ("truth", case.labels, known),
    )
    return [
        f"The {side} has {pair[0].name} as label {pair[0].id}, which elsewhere is {pair[1].id}; "
        "labels are compared by id, so renumber it."
        for side, labels, others in comparisons
        if (pair := renumbered(labels, others))
    ]


def _label_id(label: str, names: dict[int, str]) -> int:
    ids = [id for id, name in names.items() if name.casefold() == label.casefold()]
    if ids or (label.isdecimal() and int(label) > 0):
        return ids[0] if ids else int(label)
    accepted = f"one of {', '.join(names.values())}" if names else "name it in labels.json"
    raise InputError(f"There is no label {label!r}; give an id from 1, or {accepted}.")


def _require_one_label(ids: set[int], files: CaseFiles) -> None:
    if len(ids) > 1:
        raise InputError(
            f"{files.pred} is read as the probability of one label, but the labels are "
            f"{', '.join(map(str, sorted(ids)))}; choose one with --label, or pass --ids."
        )


def _score_case(files: CaseFiles, case: Case, ids: list[int], names: dict[int, str]) -> _Scored:
    known = read_known(files.truth, ids, len(case.truth)) & case.has_truth[:, None]
    scores = {
        id: score(case.levels(id), case.truth == id, case.geometry, slices, case.ignored)
        for id, slices in zip(ids, known.T, strict=True)
    }
    notes = (*case.notes, *_renumberings(case, names))
    unit = distance_unit(case.geometry)
    return _Scored(files, scores, case.has_truth, unit, notes, case.white_ids)


def _rows(cases: list[_Scored], ids: list[int]) -> list[Row]:
    scored = [(case, id, case.of(id)) for case in cases for id in ids]
    # As in the papers, the maximum E-measure takes one threshold for the whole set.
    best = np.argmax(sum(scores.e_curve for *_, scores in scored if scores.e_curve is not None))
    rows = []
    for case, id, scores in scored:
        peak = {} if scores.e_curve is None else {"e_measure_max": float(scores.e_curve[best])}
        rows.append(Row(case.files, id, scores.status, scores.values | peak, case.unit))
    return rows


def _warnings(rows: list[Row], names: dict[int, str]) -> list[str]:
    true = {row.label for row in rows if row.status in ("found", "missed")}
    predicted = {row.label for row in rows if row.status == "spurious"}
    warnings = []
    if never_true := [names[id] for id in sorted(predicted - true)]:
        warnings.append(
            f"No truth mask has {', '.join(never_true)}, so predictions there score 0; if the "
            "truth leaves some labels out, choose the others with --label."
        )
    if len({row.unit for row in rows if row.status == "found"}) > 1:
        warnings.append("Some cases have no spacing; the mean HD and HD95 leave them out.")
    return warnings
