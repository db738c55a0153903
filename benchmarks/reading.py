"""Time to open a 500-slice CT series and a .nii.gz, and to write a mask, against the libraries.

    python benchmarks/reading.py [--slices 500] [--repeats 3]

It exits with status 1 if the series takes over 1.5 times as long as with SimpleITK's series
reader, or if reading it needs over twice the array's memory.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import examples

from napari_transgunet.scans.labels import Mask
from napari_transgunet.scans.reading import read_scan
from napari_transgunet.scans.writing import write_mask


def write_series(folder: Path, slices: int) -> None:
    """pydicom's sample CT, with its scanner's full header, enlarged to 512 x 512 with noise."""
    random = np.random.default_rng(0)
    dataset = pydicom.dcmread(examples.get_path("ct"))
    enlarged = dataset.pixel_array.repeat(4, axis=0).repeat(4, axis=1)
    for index in range(slices):
        pixels = enlarged + random.integers(0, 16, enlarged.shape, dtype=np.int16)
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        dataset.ImagePositionPatient = [0, 0, index]
        dataset.InstanceNumber = index
        dataset.save_as(folder / f"{index}.dcm")


def itk_series(folder: Path) -> sitk.Image:
    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def compare(title: str, repeats: int, **jobs: Callable[[], object]) -> float:
    """Print each job's best times, taking turns; return the first's wall time over the second's."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            wall, cpu = time.perf_counter(), time.process_time()
            job()
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    best = np.min(list(times.values()), axis=1)
    print(title)
    for name, (wall, cpu) in zip(jobs, best, strict=True):
        print(f"  {name:<12}{wall:6.2f} s ({cpu:.2f} s of CPU)")
    ratios = best[0] / best[1]
    print(f"  {'ratio':<12}{ratios[0]:6.2f}   ({ratios[1]:.2f})")
    return float(ratios[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slices", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        series, volume, out = (Path(scratch, name) for name in ("ct", "ct.nii.gz", "mask.nii.gz"))
        series.mkdir()
        write_series(series, options.slices)
        ratio = compare(
            f"Open {options.slices} DICOM slices of 512 x 512",
            options.repeats,
            read_scan=lambda: read_scan(series),
            SimpleITK=lambda: itk_series(series),
        )
        tracemalloc.start()
        array = read_scan(series).array
        memory = tracemalloc.get_traced_memory()[1] / array.nbytes
        tracemalloc.stop()
        print(f"  peak memory {memory:6.2f} x the array")

        nib.save(nib.Nifti1Image(array[:300].T, np.eye(4)), volume)
        scan = read_scan(volume)
        compare(
            f"Open {len(scan.array)} slices as .nii.gz",
            options.repeats,
            read_scan=lambda: read_scan(volume),
            nibabel=lambda: np.asarray(nib.load(volume).dataobj),
        )
        mask = Mask.of((scan.array > 200).astype(np.uint8))
        compare(
            "Write their mask as .nii.gz",
            options.repeats,
            write_mask=lambda: write_mask(mask, scan, out),
            nibabel=lambda: nib.save(nib.Nifti1Image(mask.array.T, np.eye(4)), out),
        )
    return int(ratio > 1.5 or memory > 2)


if __name__ == "__main__":
    sys.exit(main())
