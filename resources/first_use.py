"""What must work once the package is installed. It writes into the working folder.

Takes the name of the one Qt binding that should be there. With a screen, it also tries the dock.
"""

import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from npe2 import PluginManager
from PIL import Image
from pydicom.examples import get_path

import napari_transgunet
from napari_transgunet import read_scan

PLUGIN = "napari-transgunet"
ORGANS = {0, 1, 2, 3, 4}


def transgunet(*words: str | Path) -> Path:
    """Run the installed command, and give the path that it prints."""
    command = shutil.which("transgunet", path=Path(sys.executable).parent)
    return Path(subprocess.check_output([command, *words], text=True).strip())


def stands_alone_with_one_qt() -> None:
    assert Path(napari_transgunet.__file__).is_relative_to(sys.prefix)
    bindings = list(filter(find_spec, ("PyQt5", "PyQt6", "PySide2", "PySide6")))
    assert bindings == sys.argv[1:], bindings


def is_listed_by_napari() -> None:
    PluginManager.instance().discover()
    offers = PluginManager.instance().get_manifest(PLUGIN).contributions
    for kind in ("readers", "writers", "sample_data", "widgets", "menus"):
        assert getattr(offers, kind), kind


def segments_the_sample() -> None:
    mask = transgunet("segment", get_path("overlay"), "--model", "abdomen", "--out", "data/masks")
    assert set(read_scan(mask).array.flat) == ORGANS


def fine_tunes() -> None:
    (mask,) = Path("data/masks").glob("*.png")
    Path("data/images").mkdir()
    Image.fromarray(read_scan(get_path("overlay")).array).save(f"data/images/{mask.name}")
    tuned = transgunet("finetune", "data", "--model", "abdomen", "--minutes", ".02", "--out", "new")
    assert (tuned / "weights.safetensors").is_file()


def segments_in_the_dock() -> None:
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "TransGUNet")
    viewer.open_sample(PLUGIN, "abdomen")
    dock.segment.button.click()
    deadline = time.monotonic() + 120
    while len(viewer.layers) < 2 or set(viewer.layers[-1].data.flat) != ORGANS:
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.05)
    viewer.close()


if __name__ == "__main__":
    homes = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA")
    os.environ |= dict.fromkeys(homes, str(Path("home").absolute()))
    has_screen = sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    checks = [stands_alone_with_one_qt, is_listed_by_napari, segments_the_sample, fine_tunes]
    for check in checks + [segments_in_the_dock] * bool(has_screen):
        check()
        print(f"The installed package {check.__name__.replace('_', ' ')}.", flush=True)
