"""From two folders to an Evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_transgunet.errors import InputError
from napari_transgunet.measuring.cases import Case, read_case
from napari_transgunet.measuring.distance import distance_unit
from napari_transgunet.measuring.evaluation import Evaluation, Row
from napari_transgunet.measuring.pairing import CaseFiles, label_folders, listed_briefly, pair_files
from napari_transgunet.measuring.probabilities import are_probabilities
from napari_transgunet.measuring.scores import Scores, score
from napari_transgunet.scans.labels import Label
from napari_transgunet.scans.truth import read_known, read_label_names


@dataclass(frozen=True)
class _Scored:
    """What is kept of a case once its voxels are let go."""

    files: CaseFiles
    scores: dict[int, Scores]
    slices: int
    unit: str

    def of(self, id: int) -> Scores:
        """Also for a label that only other cases turned out to have."""
        if id in self.scores:
            return self.scores[id]
        known = read_known(self.files.truth, [id], self.slices).any()
        return Scores("empty" if known else "unknown")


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
    if probabilities is None:
        probabilities = are_probabilities([files.pred for files in pairs])
    listed = next(filter(None, map(read_label_names, label_folders(truth))), {})
    chosen = {_label_id(label, listed) for label in labels}
    stored: dict[int, str] = {}
    cases: list[_Scored] = []
    noted: dict[str, list[str]] = {}
    for index, files in enumerate(pairs):
        progress(index / len(pairs), files.name)
        case = read_case(files, probabilities)
        for note in dict.fromkeys(case.notes):
            noted.setdefault(note, []).append(files.name)
        stored = {label.id: label.name for label in case.labels} | stored
        ids = chosen or {*(label.id for label in case.labels), *case.predicted_ids}
        if probabilities:
            ids = chosen or {*listed, *stored} or {1}
            _require_one_label(ids | {id for done in cases for id in done.scores}, files)
        cases.append(_score_case(files, case, sorted(ids)))
    ids = chosen or {*listed, *(id for case in cases for id in case.scores)} or {1}
    names = {id: Label.numbered(id, listed.get(id, stored.get(id))).name for id in sorted(ids)}
    rows = _rows(cases, list(names))
    notes = [f"{listed_briefly(cases)}: {note}" for note, cases in noted.items()]
    return Evaluation(rows, names, probabilities, notes + _warnings(rows, names))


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


def _score_case(files: CaseFiles, case: Case, ids: list[int]) -> _Scored:
    known = read_known(files.truth, ids, len(case.truth))
    scores = {
        id: score(case.levels(id), case.truth == id, case.geometry, slices)
        for id, slices in zip(ids, known.T, strict=True)
    }
    return _Scored(files, scores, len(case.truth), distance_unit(case.geometry))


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
