import subprocess
import sys
import tomllib
from pathlib import Path


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "napari_transgunet", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "finetune" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pydantic", "napari", "qtpy", "rich"}


def test_the_version_is_the_projects(transgunet):
    settings = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())
    assert transgunet("--version") == (
        0,
        f"napari-transgunet {settings['project']['version']}\n",
        "",
    )


def test_a_word_that_is_no_command_is_a_path_to_open(transgunet):
    assert transgunet("segmnet") == (1, "", "Error: segmnet does not exist; check the path.\n")
