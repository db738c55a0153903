import pytest

from napari_transgunet.projects.project import Project
from tests.projects.making import card, scans


@pytest.fixture
def empty(tmp_path):
    project = Project(tmp_path / "project", create=True)
    project.reviewer = "first reader"
    yield project
    project.close(discard=True)


@pytest.fixture
def project(empty, tmp_path):
    empty.add(scans(tmp_path / "scans"))
    empty.ids_for(card())
    return empty


@pytest.fixture
def work(project):
    return project.open(project.cases[0].id)
