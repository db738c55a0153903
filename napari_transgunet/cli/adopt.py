"""`transgunet adopt`"""

from typing import Annotated

from typer import Argument

from napari_transgunet.cli.options import ProjectFolder


def adopt(
    project: ProjectFolder,
    model: Annotated[str, Argument(help="A model folder, or a starter model's name.")],
) -> None:
    """Make a model the one that a project segments with. A folder is copied into the project."""
    from napari_transgunet.models.folder import read_card
    from napari_transgunet.models.loading import model_folder, starter_cards
    from napari_transgunet.projects import versions
    from napari_transgunet.projects.project import Project

    folder = model_folder(model)
    with Project(project) as opened:
        key = model if model in starter_cards() else str(versions.take_in(opened, folder).folder)
        versions.use(opened, key, read_card(folder))
    print(key)
