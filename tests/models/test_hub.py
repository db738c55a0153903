"""The Hub's real client, against a server of the test's own."""

import errno
import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants, file_download

from napari_transgunet import InputError
from napari_transgunet.models import hub

WEIGHTS = bytes(range(256)) * 16
ENCODER = hub.HubEncoder(repository="timm/x", sha256=hashlib.sha256(WEIGHTS).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.headers)
        self.send_response(200)
        self.send_header("ETag", f'"{ENCODER.sha256}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", len(WEIGHTS))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.bodies.pop(0) if self.server.bodies else b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.bodies = [], [WEIGHTS]
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "secret")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1024)
        monkeypatch.setattr(file_download.time, "sleep", lambda seconds: None)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_download_is_announced_shows_progress_and_happens_once(server):
    said, shares = [], []
    path = hub.fetch("timm/x", said.append, shares.append)
    assert "timm/x" in said[0]
    assert shares == [0.25, 0.5, 0.75, 1]
    assert not any("secret" in str(headers) for headers in server.asked)
    server.asked.clear()
    assert ENCODER.verified(pytest.fail) == path
    assert not server.asked


def test_a_download_that_breaks_half_way_leaves_nothing_and_can_be_repeated(server):
    server.bodies = [WEIGHTS[:2048]]
    with pytest.raises(InputError, match="try again"):
        ENCODER.verified(print)
    assert not hub.cached("timm/x")
    server.bodies = [WEIGHTS]
    assert ENCODER.verified(print).read_bytes() == WEIGHTS


def test_progress_can_cancel(server):
    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hub.fetch("timm/x", print, cancel)
    assert not hub.cached("timm/x")


def test_other_weights_are_refused(server):
    server.bodies = [WEIGHTS[::-1]]
    with pytest.raises(InputError, match="checksum"):
        ENCODER.verified(print)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [(ConnectionError(), "connect to the internet"), (OSError(errno.ENOSPC, "Full"), "make room")],
)
def test_a_failure_names_its_remedy(server, monkeypatch, error, remedy):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(file_download, "http_get", fail)
    with pytest.raises(InputError, match=remedy):
        ENCODER.verified(print)
