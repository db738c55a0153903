"""`transgunet export`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from napari_transgunet.cli.console import progress_bar, report
from napari_transgunet.cli.options import ProjectFolder


def export(
    project: ProjectFolder,
    out: Annotated[Path, Option(help="The folder that receives the export.")],
    format: Annotated[
        str | None,
        Option(
            help="Masks with measurements: nifti, seg.nrrd, png, tiff, dicom-seg or rtstruct. "
            "Measurements alone: csv. A training set under pseudonyms: training or nnunet."
        ),
    ] = None,
    accepted_only: Annotated[
        bool, Option("--accepted-only", help="Leave out cases that are not wholly accepted.")
    ] = False,
) -> None:
    """Write a project's masks and measurements, or a training set. It may be open meanwhile."""
    from napari_transgunet.projects import exporting
    from napari_transgunet.projects.project import Project

    opened, failed = Project(project, read_only=True), False
    with progress_bar("Exporting") as show:
        for done, problem, note in exporting.export(opened, out, format, None, accepted_only):
            show(done, "")
            if note:
                report("Warning", note)
            if problem:
                report("Error", problem)
                failed = True
    print(out)
    raise Exit(1 if failed else 0)
