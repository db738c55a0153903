"""Something small for every command to read."""

import shutil

import numpy as np

from napari_transgunet.models.folder import save_model
from napari_transgunet.networks import build_network
from napari_transgunet.projects.project import Project
from tests import tiny
from tests.scans import builders

BRIEFLY = ["--minutes", "0.001"]
"""One step of fine-tuning."""


def make(folder):
    data = tiny.disc_folder(folder / "data", range(2))
    shutil.copytree(data / "masks", folder / "pred")
    (folder / "recipe.toml").write_text(tiny.RECIPE)
    save_model(folder / "model", tiny.card(), build_network(tiny.TRANSGUNET, 1))
    with Project(folder / "project", create=True) as project:
        for seed, case in enumerate(project.add(data / "images")):
            work = project.open(case.id)
            work.edit(tiny.disc(seed)[1])
            work.accept()
    (folder / "scans").mkdir()
    builders.nifti(folder / "scans/a.nii.gz", np.stack([tiny.disc(0, (112, 212))[0]] * 50))
    for number in (1, 2):
        slices = builders.slices(builders.counting(), SeriesInstanceUID=f"1.{number}")
        builders.series(folder / "cd", slices, f"{number}_{{}}")
    return folder
