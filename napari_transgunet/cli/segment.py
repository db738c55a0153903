"""`transgunet segment`"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from napari_transgunet.cli.console import progress_bar, report, system_failures
from napari_transgunet.cli.options import Device, Series, Volume
from napari_transgunet.errors import InputError


def segment(
    inputs: Annotated[list[Path], Argument(help="Files, DICOM folders or folders of scans.")],
    model: Annotated[str, Option(help="A name from `transgunet models`, or a model folder.")],
    out: Annotated[Path, Option(help="The folder that receives the masks.")],
    format: Annotated[
        str | None, Option(help="nifti, seg.nrrd, png, tiff, dicom-seg or rtstruct.")
    ] = None,
    device: Device = "auto",
    series: Series = None,
    volume: Volume = None,
    explain: Annotated[bool, Option("--explain", help="Also write a figure and the maps.")] = False,
) -> None:
    """Write a mask for each scan, and print its path."""
    from napari_transgunet.models.batch import Batch
    from napari_transgunet.models.loading import load_model
    from napari_transgunet.runtimes.devices import launch_rank

    batch = Batch(inputs, out, format, {"series": series, "volume": volume}, explain)
    rank = launch_rank()
    failures = list(batch.problems) if rank.number == 0 else []
    for problem in failures:
        report("Error", problem)
    for folder in batch.left_out if rank.number == 0 else ():
        report("Note", f"The images in {folder} are left out; give that folder as an input.")
    jobs = batch.jobs[rank.number :: rank.total]
    if rank.total > 1:
        share = f"{len(jobs)} of the {len(batch.jobs)} scans"
        report("Note", f"Process {rank.number + 1} of {rank.total} takes {share}.")
    if not jobs:
        raise Exit(1 if failures else 0)
    loaded = load_model(model, device, partial(report, "Note"))
    with progress_bar("Segmenting", shown=rank.number == 0) as show:

        def progress(number: int, done: float) -> None:
            show((number + done) / len(jobs), f"{number + 1} of {len(jobs)}")

        for number, job in enumerate(jobs):
            try:
                with system_failures(job.path):
                    written, warnings = batch.run(job, loaded, partial(progress, number))
            except InputError as error:
                report("Error", error)
                failures.append(error)
                continue
            for warning in warnings:
                report("Warning", f"{job.path}: {warning}")
            print(written)
    raise Exit(1 if failures else 0)
