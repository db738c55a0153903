"""Install this clone as a user would, in a new environment elsewhere, and run first_use.py there.

Needs only Python and a compiler. By default it builds a wheel, and installs that with `[app]`.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from quickstart import ITS_PYTHON, create_environment

HERE = Path(__file__).resolve().parent


def check(folder: Path, from_git: bool, into_pyqt6: bool) -> None:
    create_environment(folder / "environment")
    python = folder / "environment" / ITS_PYTHON

    def run(*words: str | Path) -> None:
        subprocess.check_call([python, *words], cwd=folder)

    install = ("-m", "pip", "install", "--quiet", "--no-compile")
    if into_pyqt6:
        run(*install, "napari[pyqt6]")
    if from_git:
        run(*install, f"git+{HERE.parent.as_uri()}")
    else:
        run("-m", "pip", "wheel", "--quiet", "--no-deps", HERE.parent)
        run(*install, *folder.glob("*.whl"))
    if not into_pyqt6:
        run(*install, "napari-transgunet[app]")  # The extra of what was just installed.
    run("-I", HERE / "first_use.py", "PyQt6" if into_pyqt6 else "PySide6")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install the last commit by its git URL")
    parser.add_argument("--pyqt6", action="store_true", help="install into a napari with PyQt6")
    options = parser.parse_args()
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        check(Path(scratch), options.git, options.pyqt6)
