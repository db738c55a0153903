import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from napari_transgunet import load_model
from napari_transgunet.cli.app import main
from tests import stand_ins

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_setupnodes():
    """The workers inherit this. With more threads than cores, PyTorch's wait on each other."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.process_cpu_count() // 2)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share fixtures, and all windows share one screen and its keyboard focus."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            is_gui = item.path.parent.name == "gui"
            item.add_marker(pytest.mark.xdist_group("screen" if is_gui else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Tests leave the user's cache and data folders alone, but for downloaded encoders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.getenv("HF_HOME", str(Path.home() / ".cache/huggingface")))
        names = ("XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
        for name in (*names, "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def abdomen():
    return load_model("abdomen", "cpu")


@pytest.fixture
def transgunet(capsys):
    """Runs the command in this process, and returns its exit status, output and error output."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def stand_in_files(tmp_path_factory):
    return stand_ins.make(tmp_path_factory.mktemp("stand-ins"))


@pytest.fixture
def workplace(stand_in_files, tmp_path, monkeypatch):
    """The working folder, with something small for every command to read."""
    monkeypatch.chdir(shutil.copytree(stand_in_files, tmp_path / "work"))
    return Path.cwd()
