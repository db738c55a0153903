"""Nothing tries to reach the network, whether or not it would get through.

An audit hook sees Python's attempts. Where the system gives the test a network namespace of its
own, that has no routes, and its counters also show those of native code and of child processes.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
THEN_COUNT = '"$@" || exit; cat /proc/net/snmp > ipv4; cat /proc/net/snmp6 > ipv6; true'
OPT_OUTS = re.compile("^CI$|GITHUB_ACTIONS|TF_BUILD|JENKINS|TELEMETRY|TRACK|OFFLINE|PROXY", re.I)


@pytest.fixture(scope="module")
def has_namespace():
    return shutil.which("unshare") and not subprocess.call([*UNSHARE, "true"])


@pytest.fixture
def attempts(workplace, has_namespace):
    """Runs a function of watched.py for a user who has opted out of nothing."""

    def run(name):
        environment = {key: x for key, x in os.environ.items() if not OPT_OUTS.search(key)}
        homes = ("HOME", "USERPROFILE", "LOCALAPPDATA", "HF_HOME", "XDG_DATA_HOME")
        environment |= dict.fromkeys(homes, str(workplace))
        environment |= {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "QT_QPA_PLATFORM": "offscreen",
        }
        command = [sys.executable, "-m", "tests.watched", name]
        if has_namespace:
            command = [*UNSHARE, "sh", "-c", THEN_COUNT, "sh", *command]
        printed = subprocess.check_output(command, env=environment, timeout=600).decode("latin-1")
        return re.findall(r"attempt: (\S+)", printed) + (counted() if has_namespace else [])

    return run


def counted():
    """The namespace's counters of packets sent or refused that are not zero."""
    rows = [line.split() for line in Path("ipv4").read_text().splitlines()]
    counts = dict(map(str.split, Path("ipv6").read_text().splitlines()))
    for (kind, *names), (_, *values) in zip(rows[::2], rows[1::2], strict=True):
        counts |= {kind + name: value for name, value in zip(names, values, strict=True)}
    return [name for name, value in counts.items() if "Out" in name and value != "0"]


@pytest.mark.usefixtures("abdomen")
def test_segmenting_explaining_correcting_fine_tuning_and_the_dock_try_nothing(attempts):
    assert attempts("use_everything") == []


def test_an_attempt_from_python_is_seen(attempts):
    assert attempts("connect_from_python") == ["socket.connect"]


def test_an_attempt_from_native_code_is_seen(attempts, has_namespace):
    if not has_namespace:
        pytest.skip("the system gives no network namespace")
    assert attempts("connect_from_c") == ["Ip:OutNoRoutes"]
