"""napari's reader."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_error, show_warning

from napari_transgunet.errors import InputError
from napari_transgunet.gui.chooser import choosing
from napari_transgunet.gui.foreign import grid_of
from napari_transgunet.gui.grid import Grid
from napari_transgunet.gui.layers import (
    FILL_OPACITY,
    KEY,
    LayerData,
    image_layer,
    naming,
    proportions,
)
from napari_transgunet.gui.placement import placement
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.waiting import Abandoned, wait_for
from napari_transgunet.scans.dicom.listing import dicom_files
from napari_transgunet.scans.finding import find_scans, scan_name
from napari_transgunet.scans.kinds import kind_of
from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.masks import is_mask, read_mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.scan import Scan

PLUGIN, DOCK = "napari-transgunet", "TransGUNet"


def get_reader(path: str | Sequence[str]) -> Callable[..., list[Any]] | None:
    """Of files that are opened as a stack, only DICOM ones are ours: they are one series."""
    paths = [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))
    kinds = {"dicom" if one.is_dir() else kind_of(one) for one in paths}
    if None in kinds or (len(paths) > 1 and kinds != {"dicom"}):
        return None
    return lambda _path: _read_for_napari(paths[0])


def read_layers(path: Path, session: Session | None, as_mask: bool = False) -> list[LayerData]:
    """A scan, or a mask on the session's scan. Nothing if the user declines to choose."""
    if path.is_dir() and not any(dicom_files(path)):
        path, *others = find_scans(folder := path)
        if others:
            _review(folder, session)
            return []
    is_open = session is not None and session.image is not None
    if not (as_mask or is_mask(path)):
        scan = _read(partial(read_scan, path), whole_series=True)
        if scan is None or scan.labels is None or not is_open:
            return scan_layers(scan, session) if scan else []
    if session is None or session.image is None:
        return _mask_alone(path)
    if session.case is None:
        session.adopt(session.image, grid_of(session.image))
    assert session.case is not None
    return _mask_on(path, session.case.grid, placement(session.image, session.case.grid))


def scan_layers(scan: Scan, session: Session | None) -> list[LayerData]:
    """A sample closes first, or napari would warn that the two have different units."""
    if session:
        session.put_samples_away()
    return [image_layer(scan)]


def open_path(session: Session, path: Path, as_mask: bool = False) -> None:
    """Add what is at a path to the viewer, or say why not."""
    try:
        for data, options, kind in read_layers(path, session, as_mask):
            getattr(session.viewer, f"add_{kind}")(data, **options)
    except InputError as error:
        show_error(str(error))


def current_session() -> Session | None:
    """It must exist before a layer is added, to turn the viewer to the scan's plane."""
    viewer = napari.current_viewer()
    return Session.of(viewer) if viewer else None


def _read[T](read: Callable[..., T], **options: Any) -> T | None:
    """None if the user declines to choose, or to wait."""

    def patiently(**chosen: Any) -> T:
        return wait_for("Opening\N{HORIZONTAL ELLIPSIS}", lambda _progress: read(**chosen))

    try:
        return choosing(patiently, **options)
    except Abandoned:
        return None


def _review(folder: Path, session: Session | None) -> None:
    """Many scans make a worklist, not a pile of layers."""
    if not (window := session and getattr(session.viewer, "window", None)):
        raise InputError(f"{folder} holds several scans; open one of them.")
    _, dock = window.add_plugin_dock_widget(PLUGIN, DOCK)  # or the one that is open
    dock.review.intake.add(folder)
    dock.review.wanted.emit()


def _read_for_napari(path: Path) -> list[Any]:
    session = current_session()
    try:
        layers = read_layers(path, session)
    except InputError as error:
        if session is None:
            raise
        show_error(str(error))
        layers = []
    return layers or [(None,)]  # napari's word for "nothing, and on purpose"


def _mask_alone(path: Path) -> list[LayerData]:
    """With the series that it refers to if that is near it, and else on its own grid."""
    from napari_transgunet.scans.dicom.masks import find_source

    if kind_of(path) == "dicom" and (source := find_source(path)):
        scan = _read(partial(read_scan, source), whole_series=True)
        if scan is None:
            return []
        image = image_layer(scan)
        grid = image[1]["metadata"][KEY].grid
        return [image, *_mask_on(path, grid, proportions(grid))]
    mask = _read(partial(read_mask, path))
    if mask is None:
        return []
    assert mask.geometry is not None
    grid = Grid.radiological(Scan(mask.array, mask.geometry, scan_name(path), files=(path,)))
    return [_labels_layer(path, mask, grid, proportions(grid))]


def _mask_on(path: Path, grid: Grid, place: dict[str, Any]) -> list[LayerData]:
    mask = _read(partial(read_mask, path, grid.scan))
    return [_labels_layer(path, mask, grid, place)] if mask else []


def _labels_layer(path: Path, mask: Mask, grid: Grid, place: dict[str, Any]) -> LayerData:
    for note in mask.notes:
        show_warning(note)
    options = {"name": scan_name(path), "opacity": FILL_OPACITY, **naming(grid, mask.labels)}
    return grid.to_data(mask.array), options | place, "labels"
