"""Set up an environment in .venv, then open the sample or, with --test, run the tests.

Needs only Python and a C++ compiler. Other arguments go on to `transgunet`, or to pytest.
"""

import os
import shutil
import signal
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST = (3, 14)
ENVIRONMENT = ROOT / ".venv"
ITS_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = ENVIRONMENT / ITS_PYTHON
QT_LIBRARIES = {  # Debian and Ubuntu package: the library that it brings
    "libdbus-1-3": "dbus-1",
    "libegl1": "EGL",
    "libfontconfig1": "fontconfig",
    "libgl1": "GL",
    "libglib2.0-0": "glib-2.0",
    "libxcb-cursor0": "xcb-cursor",
    "libxcb-icccm4": "xcb-icccm",
    "libxcb-image0": "xcb-image",
    "libxcb-keysyms1": "xcb-keysyms",
    "libxcb-render-util0": "xcb-render-util",
    "libxcb-shape0": "xcb-shape",
    "libxcb-xinerama0": "xcb-xinerama",
    "libxkbcommon-x11-0": "xkbcommon-x11",
}
VIRTUAL_SCREEN = ["xvfb", "xauth", "libgl1-mesa-dri", "libglx-mesa0", "fonts-dejavu-core"]


def create_environment(folder: Path) -> None:
    """With the Python that .python-version names, if this computer has it: for a newer one, pip
    must compile more of the libraries."""
    named = shutil.which("python" + (ROOT / ".python-version").read_text().strip())
    subprocess.check_call([named or sys.executable, "-m", "venv", folder], cwd=ROOT)


def install_project(extra: str) -> None:
    """Skipped when this extra was installed from the same pyproject.toml."""
    stamp, wanted = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; the first time takes a few minutes.", flush=True)
    if not PYTHON.exists():
        create_environment(ENVIRONMENT)
    if subprocess.call([PYTHON, "-c", f"import sys; sys.exit(sys.version_info < {OLDEST})"]):
        sys.exit(f"{ENVIRONMENT} holds too old a Python; delete that folder and try again.")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--editable", f".[{extra}]"], cwd=ROOT):
        sys.exit("pip could not install the project; its message above says why.")
    stamp.write_bytes(wanted)


def install_system_packages(virtual_screen: bool) -> None:
    missing = [package for package, library in QT_LIBRARIES.items() if not find_library(library)]
    if virtual_screen:
        tools = shutil.which("xvfb-run") and shutil.which("xauth") and find_library("GLX_mesa")
        missing += VIRTUAL_SCREEN if missing or not tools else []
    if not missing:
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]
    apt = apt if os.geteuid() == 0 else ["sudo", "--non-interactive", *apt]
    possible = shutil.which("apt-get") and shutil.which(apt[0])
    if possible:
        subprocess.call([*apt, "update"])
    if not possible or subprocess.call([*apt, "install", *missing]):
        sys.exit(f"Install these packages (Debian's names), then try again: {' '.join(missing)}")


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST:
        sys.exit("napari-transgunet needs Python {}.{} or newer.".format(*OLDEST))
    testing = arguments[:1] == ["--test"]
    linux = sys.platform == "linux"
    headless = linux and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
    if linux and (testing or not headless):
        install_system_packages(virtual_screen=headless)
    install_project("dev" if testing else "app")
    if not testing:
        program = subprocess.Popen([PYTHON, "-P", "-m", "napari_transgunet", *arguments])
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for it, and it may need to save.
        return program.wait()
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
    pytest = [str(PYTHON), "-m", "pytest", "--numprocesses=2", *arguments[1:]]
    return subprocess.call(screen + pytest if headless else pytest, cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
