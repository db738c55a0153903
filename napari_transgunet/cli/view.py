"""`transgunet [PATH...]`"""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from napari_transgunet.errors import InputError


def view(
    paths: Annotated[list[Path] | None, Argument(help="Scans to open.")] = None,
) -> None:
    """Open napari with the dock, on these scans or on the sample. The default command."""
    from importlib.util import find_spec

    from napari_transgunet.scans.finding import existing

    scans = [existing(path) for path in paths or ()]
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        if scans:
            raise InputError("There is no display; use `transgunet segment` to write masks.")
        _segment_sample(Path("sample-result"))
    elif not find_spec("napari"):
        raise InputError("napari is not installed; install this package with its `app` extra.")
    else:
        from napari_transgunet.gui.launch import launch

        launch(scans)


def _segment_sample(folder: Path) -> None:
    from pydicom.examples import get_path

    from napari_transgunet.models.figure import save_overlay
    from napari_transgunet.models.loading import load_model
    from napari_transgunet.scans.reading import read_scan
    from napari_transgunet.scans.writing import write_mask

    mask, overlay = folder.absolute() / "mask.png", folder.absolute() / "overlay.png"
    scan = read_scan(get_path("overlay"))
    result = load_model("abdomen").segment(scan)
    write_mask(result.mask, scan, mask)
    save_overlay(result, overlay)
    print(f"There is no display, so the sample was segmented.\nMask: {mask}\nOverlay: {overlay}")
