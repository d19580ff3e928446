"""Downloading a sharded model from a hub on loopback."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "c" * 40
SHARD = bytes(range(256)) * 120_000
FILES = {
    "config.json": b"{}",
    "model.safetensors.index.json": b'{"weight_map": {"w": "part.safetensors"}}',
    "part.safetensors": SHARD,
}
FETCH = (
    "from logitext.models.local.checkpoint import Checkpoint;"
    "print(Checkpoint('some/model', advice='Or not.').weights()[0].stat().st_size)"
)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        listing = {"id": "some/model", "siblings": [{"rfilename": each} for each in FILES]}
        body = json.dumps(listing).encode() if "/api/" in self.path else FILES[name]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body, start

    def do_GET(self):
        body, start = self.do_HEAD()
        if body is SHARD:
            self.server.starts.append(start)
            if self.server.fault == "stall":
                self.wfile.write(body[:-1])
                self.server.stalled.set()
                self.server.over.wait(60)
                return
            body = body[::-1] if self.server.fault == "damage" else body
        self.wfile.write(body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.starts, server.fault = [], None
    server.stalled, server.over = threading.Event(), threading.Event()
    place = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    server.fetch = lambda first="", **more: subprocess.Popen(
        [sys.executable, "-c", first + FETCH],
        env=os.environ | place | more,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


def test_a_sharded_model_states_its_size_and_then_works_offline(hub):
    output, notices = hub.fetch().communicate()

    assert int(output) == len(SHARD)
    assert notices.startswith("Downloading some/model (31 MB), once. Or not.")
    assert hub.fetch(HF_HUB_OFFLINE="1").communicate() == (output, "")


def test_a_killed_download_resumes(hub):
    hub.fault = "stall"
    first = hub.fetch()
    assert hub.stalled.wait(60)
    first.send_signal(signal.SIGKILL)
    first.communicate()
    hub.fault = None

    output, _ = hub.fetch().communicate()

    assert int(output) == len(SHARD)
    assert hub.starts[0] == 0 < hub.starts[1]


def test_a_damaged_download_is_refused_and_fetched_anew(hub):
    hub.fault = "damage"
    _, errors = hub.fetch().communicate()
    hub.fault = None

    assert "arrived damaged" in errors
    assert int(hub.fetch().communicate()[0]) == len(SHARD)


def test_weights_are_on_disk_once_where_there_are_no_symbolic_links(hub, tmp_path):
    no_links = "import os\ndef refuse(*_): raise OSError\nos.symlink = refuse\n"

    output, _ = hub.fetch(no_links).communicate()

    sizes = [path.lstat().st_size for path in tmp_path.rglob("*")]
    assert sizes.count(int(output)) == 1


def test_another_thread_can_follow_a_download(hub):
    hub.fault = "stall"
    follow = (
        "import os, threading, time\n"
        "from logitext.models.local.hub import downloads\n"
        "def follow():\n"
        "    while not any(each.done for each in downloads()): time.sleep(0.01)\n"
        "    print(*downloads()[0], flush=True); os._exit(0)\n"
        "threading.Thread(target=follow, daemon=True).start()\n"
    )

    model, done, total = hub.fetch(follow).communicate()[0].split()

    assert model == "some/model"
    assert 0 < int(done) < int(total) == len(SHARD)
