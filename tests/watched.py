"""Runs one function from here, and prints each of Python's attempts to reach the network."""

import ctypes
import os
import socket
import struct
import sys
from contextlib import suppress

SENDING = {"socket.connect", "socket.sendto", "socket.sendmsg"}


def refuse(event, arguments):
    is_lookup = event.startswith(("socket.gethostby", "socket.getaddrinfo", "socket.getnameinfo"))
    if is_lookup or (event in SENDING and arguments[0].family in (socket.AF_INET, socket.AF_INET6)):
        os.write(1, f"attempt: {event}\n".encode())
        raise OSError("Refused by the test.")


def connect_from_python():
    with (
        socket.create_server(("127.0.0.1", 0)) as own,
        socket.socket() as client,
        suppress(OSError),
    ):
        client.connect(own.getsockname())


def connect_from_c():
    with socket.create_server(("127.0.0.1", 0)) as own, socket.socket() as client:
        host, port = own.getsockname()
        address = struct.pack("=HH4s8x", socket.AF_INET, socket.htons(port), socket.inet_aton(host))
        ctypes.CDLL(None).connect(client.fileno(), address, len(address))


def use_everything():
    """In a folder of stand-ins. A model that is new is exported, as on a first use."""
    from napari.components import ViewerModel
    from npe2 import PluginManager
    from qtpy.QtWidgets import QApplication

    from napari_transgunet import ClickEditor, load_model, read_scan
    from napari_transgunet.cli.app import app
    from napari_transgunet.gui.dock import Dock
    from tests.gui.helpers import PLUGIN, segment
    from tests.stand_ins import BRIEFLY

    for line in (
        f"finetune project --model model --out tuned {' '.join(BRIEFLY)}",
        "segment data/images --model tuned --out out --explain",
        "evaluate --pred out --truth data/masks --report scores.html",
        "export project --out export",
    ):
        assert not app(line.split(), standalone_mode=False)
    editor = ClickEditor(read_scan("data/images/0.png"), model=load_model("abdomen"))
    editor.click((24, 32))
    assert editor.labels.any()

    PluginManager.instance().discover()
    _application, viewer = QApplication([]), ViewerModel()
    dock = Dock(viewer)
    viewer.open_sample(PLUGIN, "abdomen")
    assert segment(dock).layer.data.any()
    dock.session.keeper.close(discard=True)


if __name__ == "__main__":
    sys.addaudithook(refuse)
    globals()[sys.argv[1]]()
