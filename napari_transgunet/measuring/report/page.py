"""Fills the page's template. It needs no script and no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from napari_transgunet.measuring import tables
from napari_transgunet.measuring.evaluation import Evaluation
from napari_transgunet.measuring.report.distributions import charts
from napari_transgunet.measuring.report.drawing import draw

_WORST = 8


def to_html(evaluation: Evaluation) -> str:
    scored = evaluation.having("dice", evaluation.rows)
    worst = sorted(scored, key=lambda row: row.values["dice"])[:_WORST]
    loader = PackageLoader("napari_transgunet.measuring.report", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("page.html").render(
        evaluation=evaluation,
        titles=tables.titles(evaluation).values(),
        means=tables.mean_cells(evaluation),
        cases=tables.case_cells(evaluation),
        notes=tables.notes(evaluation),
        charts=charts(evaluation),
        worst=[(row, draw(row, evaluation)) for row in worst],
        number=tables.number,
    )
