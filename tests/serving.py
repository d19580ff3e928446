"""A real server on loopback, in a thread of the test's own process."""

import socket
import tempfile
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn

import logitext as lt
from logitext.server import Settings, create_app
from tests.policies import perfect_writer, says, source

TOKEN = "0123456789abcdef"
FORUM = source("threat rude", 'action = "remove" if threat else "review" if rude else "allow"')


def judge(question):
    """Sure of the leaves that a text names, fairly sure of the others, and mute on `???`."""
    return None if "???" in question.texts["M"] else 0.9 if says(question) else 0.25


@contextmanager
def serving(paths, model=None, **settings):
    """Yields a client for it."""
    model = model or lt.FunctionModel(judge, perfect_writer(), name="words", concurrency=8)
    of_the_run = settings.keys() & {"max_requests", "cache", "confirm_with"}
    options = {name: settings.pop(name) for name in of_the_run}
    # A server that a whole module shares starts before a test has its private environment.
    store = tempfile.TemporaryDirectory()
    app = create_app(paths, Settings(**settings), model=model, **{"cache": store.name} | options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", access_log=False))
    with store, socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx2.Client(base_url=url, trust_env=False, timeout=30) as client:
                eventually(lambda: server.started)
                yield client
        finally:
            server.should_exit = True
            thread.join()


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


def write(folder, text=FORUM, name="forum"):
    path = folder / f"{name}.lt"
    path.write_text(text, encoding="utf-8")
    return path


def moderate(client, input, **fields):
    return client.post("/v1/moderations", json={"input": input, **fields})


def code(response):
    return response.status_code, response.json()["error"]["code"]


def status(client, policy="forum"):
    """What the workbench's page polls for."""
    return client.get("/workbench/status", params={"policy": policy}).json()["policy"]


def finished(client, kind, **wish):
    """Begin some work of the workbench's, and return its record once it has ended."""
    reply = client.post(f"/workbench/policies/forum/{kind}{'s' * (kind == 'suite')}", json=wish)
    assert reply.is_success, reply.text
    eventually(lambda: not status(client)["works"][kind]["running"])
    return status(client)["works"][kind]
