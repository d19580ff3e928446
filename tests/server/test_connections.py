"""Connections that never finish a request, against the command's own server on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import pytest

from tests.serving import eventually, moderate, serving, write

UNFINISHED = b"POST /v1/moderations HTTP/1.1\r\nHost: localhost\r\nX-Padding: "
STALLED = UNFINISHED + b"x\r\nContent-Length: 1000\r\n\r\n{"
SCRIPT = """
import logging, resource, sys
import logitext as lt
from logitext.server import Settings, serve

resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512))
logging.basicConfig(format="%(message)s")
logging.getLogger("logitext").setLevel(logging.INFO)
if seconds := float(sys.argv[2]):
    import logitext.server.listening
    logitext.server.listening._SECONDS_FOR_HEADERS = seconds
serve([sys.argv[1]], Settings(port=0), model=lt.FunctionModel(lambda question: True))
"""


@contextmanager
def running(folder, seconds_for_headers=0):
    """Yields a client, a way to begin a request and not finish it, and the log."""
    log = folder / "log"
    command = [sys.executable, "-c", SCRIPT, write(folder), str(seconds_for_headers)]
    with ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(command, stderr=stack.enter_context(log.open("w")))
        )
        stack.callback(process.kill)
        eventually(lambda: "serving on" in log.read_text())
        url = httpx2.URL(log.read_text().split()[-1])

        def begin(request=UNFINISHED):
            connection = stack.enter_context(socket.create_connection((url.host, url.port), 8))
            connection.sendall(request)
            return connection

        client = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=8))
        yield client, begin, log


def is_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(1000):  # It may say why first.
            pass
    return True


@pytest.mark.parametrize("sent", [UNFINISHED, STALLED], ids=["headers", "body"])
def test_more_unfinished_requests_than_the_server_has_files_do_not_stop_it(tmp_path, sent):
    with running(tmp_path) as (client, begin, log):
        oldest, *_ = [begin(sent) for _ in range(550)]

        assert moderate(client, "x" * 500_000).status_code == 200
        assert is_closed(oldest)
        assert len(log.read_text().splitlines()) == 2


@pytest.mark.parametrize(("seconds", "padding"), [(0.2, 0), (0, 100_000)], ids=["slow", "long"])
def test_headers_that_do_not_end_lose_their_connection(tmp_path, seconds, padding):
    with running(tmp_path, seconds) as (_, begin, _):
        connection = begin()
        connection.sendall(b"x" * padding)

        assert is_closed(connection)


def test_a_client_that_offers_http2_is_answered_in_http1(tmp_path):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
    }
    with running(tmp_path) as (client, _, log):
        client.headers.update(offer)

        assert [moderate(client, text).status_code for text in "ab"] == [200, 200]
        assert len(log.read_text().splitlines()) == 2


def test_a_stalled_body_gives_up_its_memory_to_one_that_arrives(tmp_path):
    with (
        serving([write(tmp_path)], max_body=1000, max_queue=1) as client,
        socket.create_connection((client.base_url.host, client.base_url.port), 5) as stalled,
    ):
        stalled.sendall(STALLED + b" " * 990)
        client.get("/health")  # By its reply, the server has read what came before.

        assert moderate(client, "hello").status_code == 200
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")
