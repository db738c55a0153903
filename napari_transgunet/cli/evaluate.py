"""`transgunet evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from napari_transgunet.cli import console
from napari_transgunet.files import atomic_write

if TYPE_CHECKING:
    from napari_transgunet.measuring.evaluation import Evaluation


def evaluate(
    pred: Annotated[Path, Option(metavar="DIR", help="Predicted masks or probability maps.")],
    truth: Annotated[Path, Option(metavar="DIR", help="True masks, paired by file stem.")],
    label: Annotated[
        list[str] | None,
        Option(metavar="ID_OR_NAME", help="Score only this label. May be repeated."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write a line for each case and label.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a page with distributions and the worst cases."),
    ] = None,
    images: Annotated[
        Path | None,
        Option(metavar="DIR", help="The scans. By default, images/ beside the truth's folder."),
    ] = None,
    probabilities: Annotated[
        bool | None,
        Option("--probabilities/--ids", help="What the predictions hold. By default, detected."),
    ] = None,
) -> None:
    """Score predicted masks against true ones, by case and label."""
    from napari_transgunet.measuring import tables
    from napari_transgunet.measuring.cohort import evaluate_folders

    with console.progress_bar("Scoring") as progress:
        evaluation = evaluate_folders(
            pred,
            truth,
            images=images,
            labels=label or (),
            probabilities=probabilities,
            progress=progress,
        )
    if as_json:
        print(tables.to_json(evaluation))
    else:
        _print_table(evaluation)
    for warning in evaluation.warnings:
        console.report("Warning", warning)
    if csv:
        _write(csv, tables.to_csv(evaluation))
    if report:
        from napari_transgunet.measuring.report.page import to_html

        _write(report, to_html(evaluation))


def _print_table(evaluation: Evaluation) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table

    from napari_transgunet.measuring import tables

    scores = (Column(title, justify="right") for title in tables.titles(evaluation).values())
    table = Table("Case", "Label", "Status", *scores, box=SIMPLE_HEAD, padding=0, show_edge=False)
    means = [["mean", name, f"n={n}", *cells] for name, n, *cells in tables.mean_cells(evaluation)]
    for cells in (*tables.case_cells(evaluation), [], *means):
        table.add_row(*(cell if cell.isprintable() else ascii(cell) for cell in cells))
    # Wider than any table: a narrow terminal may wrap the lines, but no digit is cut off.
    Console(width=10_000, markup=False, emoji=False, highlight=False).print(table)
    print("", *tables.notes(evaluation), sep="\n")


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")
