"""Every timing, from Python, the command line and the dock. Run it on an idle machine.

python benchmarks/speed.py [DATA]

With DATA and the `benchmark` extra, it also times the peers, and with an NVIDIA card, that. Each
part can be run alone.
"""

import os
import subprocess
import sys
from pathlib import Path

from napari_transgunet.runtimes.devices import choose_device


def main(*data: str) -> None:
    headless = sys.platform == "linux" and "DISPLAY" not in os.environ
    parts = [[name] for name in ("segmenting", "commands", "learning", "reading", "review", "dock")]
    parts += [["gpu"]] * choose_device().startswith("cuda")
    for name, *words in parts + [[name, *data] for name in ("peers", "clicking") if data]:
        print(f"\n## {name}\n", flush=True)
        screen = ["xvfb-run", "-a"] if headless and name == "dock" else []
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([*screen, sys.executable, script, *words], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
