"""`transgunet info`: what a scan is and where it lies, with nothing about whose it is."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from napari_transgunet.cli.options import Series, Volume

if TYPE_CHECKING:
    from napari_transgunet.scans.scan import Scan


def info(
    scan: Annotated[Path, Argument(help="A scan or mask file, or a DICOM folder.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    series: Series = None,
    volume: Volume = None,
) -> None:
    """Describe a scan: its size, spacing, position and values."""
    from napari_transgunet.scans.reading import read_scan

    facts = _facts(read_scan(scan, series=series, volume=volume))
    print(json.dumps(facts, indent=2) if as_json else _as_text(facts))


def _facts(scan: Scan) -> dict[str, Any]:
    import numpy as np

    from napari_transgunet.scans.orientation import axis_letters
    from napari_transgunet.scans.writing import default_format

    geometry, values = scan.geometry, scan.array
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
    affine = geometry.affine
    return {
        "name": scan.name,
        "modality": scan.modality,
        "size": geometry.shape[::-1],
        "spacing_mm": geometry.spacing[::-1],
        "orientation": axis_letters(geometry)[::-1] or None,
        "index_to_lps": None if affine is None else affine[:, [2, 1, 0, 3]].tolist(),
        "slice_positions_lps_mm": None if geometry.origins is None else geometry.origins.tolist(),
        "dtype": scan.array.dtype.name,
        "channels": 3 if scan.is_rgb else 1,
        "min": values.min().item() if values.size else None,
        "max": values.max().item() if values.size else None,
        "window": scan.window,
        "inverted": scan.inverted,
        "labels": None if scan.labels is None else [asdict(label) for label in scan.labels],
        "mask_format": default_format(scan),
        "notes": scan.notes,
    }


def _as_text(facts: dict[str, Any]) -> str:
    axes = ", ".join(("columns", "rows", "slices")[: len(facts["size"])])
    spacing = " x ".join(f"{step:.5g}" if step else "?" for step in facts["spacing_mm"])
    kind = f"{facts['dtype']}{' colour' * (facts['channels'] == 3)}"
    values = "none" if facts["min"] is None else f"{facts['min']:.6g} to {facts['max']:.6g}"
    lines = [
        ("Name", facts["name"]),
        ("Modality", facts["modality"] or "unknown"),
        ("Size", f"{' x '.join(map(str, facts['size']))} ({axes})"),
        ("Spacing", f"{spacing} mm" if any(facts["spacing_mm"]) else "unknown"),
        ("Axes point", ", ".join(facts["orientation"] or ["unknown"])),
        ("Values", f"{values} ({kind}{', low shown white' * facts['inverted']})"),
        ("Mask format", facts["mask_format"]),
        *((f"Label {label['id']}", label["name"]) for label in facts["labels"] or ()),
        *(("Note", note) for note in facts["notes"]),
    ]
    return "\n".join(f"{title + ':':<13}{text}" for title, text in lines)
