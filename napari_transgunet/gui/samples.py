"""The scans under File > Open Sample."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from napari_transgunet.errors import InputError, refused
from napari_transgunet.gui.layers import LayerData
from napari_transgunet.gui.reader import current_session, scan_layers
from napari_transgunet.gui.waiting import wait_for
from napari_transgunet.models.hub import Bar, Progress
from napari_transgunet.scans.reading import read_scan

CT_URL = (
    "https://raw.githubusercontent.com/wasserth/TotalSegmentator/"
    "0e65a448d557382b1e925276212b3bec7f5aff83/tests/reference_files/example_ct.nii.gz"
)
"""From TotalSegmentator's test files (Wasserthal et al. 2023, Apache-2.0)."""
CT_SHA256 = "dbd3ae6d614d1d7ef3a46925c30c70038ed52da6b37fdd6afdc7b9b71387e3e1"
_PATIENCE_S, _CHUNK = 10, 2**15


def mr_slice() -> list[LayerData]:
    return _layers("Opening the sample", _find_mr, "sample")


def ct_volume() -> list[LayerData]:
    return _layers("Downloading the sample CT, once", _fetch_ct, "sample CT")


def _layers(doing: str, find: Callable[[Progress], Path], name: str) -> list[LayerData]:
    scan = wait_for(f"{doing}\N{HORIZONTAL ELLIPSIS}", lambda progress: read_scan(find(progress)))
    return scan_layers(replace(scan, name=name), current_session())


def _find_mr(_progress: Progress) -> Path:
    from pydicom.examples import get_path

    return Path(get_path("overlay"))


def _fetch_ct(progress: Progress) -> Path:
    """pooch keeps only a whole file with the right checksum, and asks no server about one."""
    import pooch
    from requests import RequestException

    folder = user_cache_path("napari-transgunet", appauthor=False) / "samples"
    download = pooch.HTTPDownloader(Bar(progress), _CHUNK, timeout=_PATIENCE_S)
    try:
        return Path(pooch.retrieve(CT_URL, CT_SHA256, "sample CT.nii.gz", folder, None, download))
    except RequestException as error:
        raise InputError(
            "The sample CT could not be downloaded; check the internet connection and try again."
        ) from error
    except OSError as error:
        raise refused(f"save the sample CT in {folder}", error, "allow writing there") from error
    except ValueError as error:
        raise InputError(
            "The download was not the sample CT (wrong checksum); try again on another network."
        ) from error
