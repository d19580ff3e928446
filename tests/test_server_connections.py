"""Connections that never finish a request, against the command's own server on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import pytest

from tests.serving import eventually, moderate, write

UNFINISHED = b"POST /v1/moderations HTTP/1.1\r\nHost: localhost\r\nX-Padding: "
SCRIPT = """
import logging, resource, sys
import logitext as lt
from logitext.server import Settings, serve

resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512))
logging.basicConfig(format="%(message)s")
logging.getLogger("logitext").setLevel(logging.INFO)
if seconds := float(sys.argv[2]):
    import logitext.server.connections
    logitext.server.connections._SECONDS_FOR_HEADERS = seconds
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

        def begin():
            connection = stack.enter_context(socket.create_connection((url.host, url.port), 8))
            connection.sendall(UNFINISHED)
            return connection

        client = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=8))
        yield client, begin, log


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_more_unfinished_requests_than_the_server_has_files_do_not_stop_it(tmp_path):
    with running(tmp_path) as (client, begin, log):
        oldest, *_ = [begin() for _ in range(550)]

        assert moderate(client, "x" * 500_000).status_code == 200
        assert is_closed(oldest)
        assert len(log.read_text().splitlines()) == 2


@pytest.mark.parametrize(("seconds", "padding"), [(0.2, 0), (0, 100_000)], ids=["slow", "long"])
def test_headers_that_do_not_end_lose_their_connection(tmp_path, seconds, padding):
    with running(tmp_path, seconds) as (_, begin, _):
        connection = begin()
        connection.sendall(b"x" * padding)

        assert is_closed(connection)
