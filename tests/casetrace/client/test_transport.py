"""Retries, against a small server that fails on cue."""

import random
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from casetrace.client.transport import RequestRefused, ServerError, Transport

ANSWERS = {
    "ok": (200, b'{"fine": true}'),
    "busy": (503, b'{"error": {"code": "unavailable", "message": "Later."}}'),
    "taken": (409, b'{"error": {"code": "conflict", "message": "Taken."}}'),
    "moved": (302, b""),
    "page": (200, b"<html>"),
}


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.keys.append(self.headers.get("Idempotency-Key"))
        step = self.server.script.pop(0)
        if step != "drop":
            status, body = ANSWERS.get(step, ANSWERS["ok"])
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + (step == "cut")))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.keys = []
        server.transport = Transport(f"http://127.0.0.1:{server.server_port}", "secret", "default", retries=2, pause=0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.transport.http.close()
        server.shutdown()


def test_a_post_with_a_key_is_repeated_with_that_key_and_leaves_the_random_state_alone(server):
    server.script, state = ["drop", "busy", "ok"], random.getstate()
    assert server.transport.call("POST", "decisions/", dict, body={}, key="k") == {"fine": True}
    assert (server.keys, random.getstate()) == (["k"] * 3, state)


def test_a_post_that_may_have_arrived_is_not_repeated(server):
    server.script = ["drop", "ok"]
    with pytest.raises(ServerError, match="may have been carried out"):
        server.transport.call("POST", "flags/", dict, body={})
    assert len(server.keys) == 1


def test_a_refusal_is_final_and_retries_come_to_an_end(server):
    server.script = ["taken", "busy", "busy", "busy", "ok"]
    with pytest.raises(RequestRefused, match="Taken") as refusal:
        server.transport.call("GET", "flags/", dict)
    assert (refusal.value.status, refusal.value.code) == (409, "conflict")
    with pytest.raises(ServerError, match="Later"):
        server.transport.call("GET", "flags/", dict)
    assert server.script == ["ok"]


@pytest.mark.parametrize("step", ["moved", "page"])
def test_something_that_is_not_casetrace_is_named_and_not_followed(server, step):
    server.script = [step]
    with pytest.raises(ServerError, match="Casetrace"):
        server.transport.call("GET", "flags/", dict)


def test_a_download_that_breaks_off_leaves_the_old_file(server, tmp_path):
    server.script = ["cut"]
    (target := tmp_path / "run.zip").write_text("old")
    with pytest.raises(ServerError, match="broke off"):
        server.transport.download("runs/a/export.zip", target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_server_that_is_down_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ServerError, match=f"{url} did not answer") as failure:
            Transport(url, "secret", "default", retries=1, pause=0).call("POST", "flags/", dict)
    assert "carried out" not in str(failure.value)


def test_the_client_needs_neither_django_nor_torch():
    script = "import sys; from casetrace import Client; sys.exit('django' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
