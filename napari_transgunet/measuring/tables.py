"""An Evaluation as JSON, CSV, or cells for a person to read."""

import csv
import io
import json
from collections.abc import Mapping, Sequence

from napari_transgunet.measuring.evaluation import Evaluation, Row, count_statuses
from napari_transgunet.measuring.scores import DISTANCES, TITLES

_MEANINGS = {
    "found": "in both masks",
    "missed": "missed (Dice 0, no HD)",
    "spurious": "predicted where there is none (Dice 0, no HD)",
    "empty": "empty in both masks (not averaged)",
    "unknown": "with no truth (not averaged)",
}


def to_json(evaluation: Evaluation) -> str:
    """A score that does not exist is null."""
    labels = [
        {
            "label": id,
            "name": evaluation.names[id],
            **evaluation.mean_of(rows),
            "counts": count_statuses(rows),
        }
        for id, rows in evaluation.by_label.items()
    ]
    cases = [
        {
            "case": name,
            **evaluation.mean_of(rows, rows[0].unit),
            "distance_unit": rows[0].unit,
            "labels": [_fields(evaluation, row) for row in rows],
        }
        for name, rows in evaluation.by_case.items()
    ]
    document = {
        "mean": evaluation.mean,
        "distance_unit": evaluation.unit,
        "predictions": "probabilities" if evaluation.probabilities else "ids",
        "counts": count_statuses(evaluation.rows),
        "labels": labels,
        "cases": cases,
    }
    return json.dumps(document, indent=2, allow_nan=False)


def to_csv(evaluation: Evaluation) -> str:
    """A line for each case and label. A score that does not exist is an empty cell."""
    lines = [
        {"case": row.files.name, **_fields(evaluation, row), "distance_unit": row.unit}
        for row in evaluation.rows
    ]
    return csv_text(list(lines[0]), lines)


def csv_text(columns: Sequence[str], lines: Sequence[Mapping[str, object]]) -> str:
    """Text is quoted, and never taken for a formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({key: _never_formula(cell) for key, cell in line.items()} for line in lines)
    return text.getvalue()


def titles(evaluation: Evaluation) -> dict[str, str]:
    """The heading of each score that applies."""
    return {
        key: f"{TITLES[key]} ({evaluation.unit})" if key in DISTANCES else TITLES[key]
        for key in evaluation.keys
    }


def case_cells(evaluation: Evaluation) -> list[list[str]]:
    """Case, label, status and scores."""
    return [
        [
            row.files.name,
            evaluation.names[row.label],
            row.status,
            *_cells(evaluation, row.values, row.unit),
        ]
        for row in evaluation.rows
    ]


def mean_cells(evaluation: Evaluation) -> list[list[str]]:
    """Label, how many rows were averaged, and scores; of several labels, their mean comes last."""
    groups = [
        (evaluation.names[id], rows, evaluation.mean_of(rows))
        for id, rows in evaluation.by_label.items()
    ]
    if len(groups) > 1:
        groups.append(("all labels", evaluation.rows, evaluation.mean))
    return [
        [name, str(len(evaluation.having("dice", rows))), *_cells(evaluation, mean)]
        for name, rows, mean in groups
    ]


def notes(evaluation: Evaluation) -> list[str]:
    """What a reader must know about the means."""
    counts = count_statuses(evaluation.rows)
    parts = [f"{count} {_MEANINGS[status]}" for status, count in counts.items() if count]
    sentences = [f"By case and label: {', '.join(parts)}."]
    if evaluation.probabilities:
        sentences.append(
            "The predictions are probability maps: Dice and IoU are at threshold 128, "
            "and (256) marks their mean over all 256 thresholds."
        )
    return sentences


def number(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if key in DISTANCES else f"{value:.4f}"


def _cells(
    evaluation: Evaluation, values: Mapping[str, float | None], unit: str | None = None
) -> Sequence[str]:
    other = f" {unit}" if unit not in (None, evaluation.unit) else ""
    return [
        number(key, values.get(key)) + (other if key in DISTANCES and key in values else "")
        for key in evaluation.keys
    ]


def _fields(evaluation: Evaluation, row: Row) -> dict[str, object]:
    scores = {key: row.values.get(key) for key in evaluation.keys}
    return {"label": row.label, "name": evaluation.names[row.label], "status": row.status, **scores}


def _never_formula(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
