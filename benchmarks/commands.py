"""Each command from process start to end, on small and large inputs, with its peak memory.

python benchmarks/commands.py
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from PIL import Image
from timing import TRANSGUNET, picture, unit_b_ms, volume, watched

from napari_transgunet import load_model


def pictures(folder: Path, count: int) -> Path:
    folder.mkdir()
    Image.fromarray(picture()).save(folder / "0.jpg")
    for number in range(1, count):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def main() -> None:
    b = unit_b_ms()
    for name in ("abdomen", "polyp", "polyp-atff"):
        load_model(name)  # The first load on a machine exports the network.
    print(f"B = {b:.0f} ms\n| Command | Seconds | In B | Peak, GB |")

    def row(title: str, *words: object, program: object = TRANSGUNET) -> None:
        seconds, peak = watched(program, *words)
        print(f"| {title} | {seconds:.2f} | {1000 * seconds / b:.1f} | {peak:.2f} |", flush=True)

    row("Import the package", "-c", "import napari_transgunet", program=sys.executable)
    row("`--help`", "--help")
    row("`models`", "models")
    for slices in (30, 300):
        scan, out, size = f"{slices}.nii.gz", f"masks-{slices}", f"512 x 512 x {slices}"
        nibabel.Nifti1Image(volume(slices).T, np.diag([-0.7, -0.7, 1, 1])).to_filename(scan)
        row(f"`info`, {size}", "info", scan)
        row(f"`segment`, {size}", "segment", scan, "--model", "abdomen", "--out", out)
        row(f"`evaluate`, {size}", "evaluate", "--pred", out, "--truth", out)
    one = ["segment", pictures(Path("one"), 1), "--model", "polyp", "--out"]
    row("`segment`, one picture with `polyp`", *one, "plain")
    row("The same with `--explain`", *one, "explained", "--explain")
    for count in (200, 2000):
        folder, out = pictures(Path(str(count)), count), f"masks-of-{count}"
        words = ["segment", folder, "--model", "polyp-atff", "--out", out]
        row(f"`segment`, {count} pictures with `polyp-atff`", *words)
        row(f"`evaluate`, {count} pictures", "evaluate", "--pred", out, "--truth", out)


if __name__ == "__main__":
    with TemporaryDirectory() as home, chdir(home):
        main()
