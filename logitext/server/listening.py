"""Run the application on uvicorn until it is stopped."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import Iterable
from typing import Unpack

import uvicorn
from fastapi import FastAPI

from logitext.classifying.run import Options
from logitext.errors import InputError
from logitext.server.app import create_app
from logitext.server.connections import bounded_protocol
from logitext.server.settings import Settings

_log = logging.getLogger(__name__)

# Longer than proxies keep an idle connection, so that we never close one as they reuse it.
_SECONDS_TO_KEEP_ALIVE = 75
_SECONDS_TO_FINISH = 10
_BACKLOG = 2048
# Few, so that idle connections are closed before new ones have used up the process's files.
_ACCEPTED_AT_ONCE = 32


class _Uvicorn(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """asyncio has one number for the backlog and for how many it accepts at once."""
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)


def serve(
    paths: Iterable[str | os.PathLike[str]],
    settings: Settings | None = None,
    **options: Unpack[Options],
) -> None:
    """Serve these policy files. On Ctrl-C or SIGTERM, requests in hand may finish first."""
    settings = settings or Settings()
    app = create_app(paths, settings, **options)
    config = uvicorn.Config(
        app,
        lifespan="off",
        http=bounded_protocol(),
        backlog=_ACCEPTED_AT_ONCE,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_SECONDS_TO_KEEP_ALIVE,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )

    async def run(listener: socket.socket) -> None:
        # Under uvicorn's lifespan a failed start is a traceback, and Ctrl-C waits for a download.
        async with app.router.lifespan_context(app):
            # Every full collection would otherwise walk all that was imported, and stall requests.
            gc.freeze()
            _announce(app, settings, port=listener.getsockname()[1])
            await _Uvicorn(config).serve([listener])

    # Not on uvloop, which accepts one connection a turn: under load, new ones wait for seconds.
    with _listen(settings) as listener:
        asyncio.run(run(listener))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].lower()
        raise InputError(
            f"cannot listen on {settings.host} port {settings.port}: {cause}; "
            "choose another --host or --port"
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(app: FastAPI, settings: Settings, port: int) -> None:
    for policy in app.state.policies:
        policy.announce()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    _log.info("serving on http://%s:%d", host, port)
