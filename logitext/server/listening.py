"""Run the application on uvicorn until it is stopped, with a bound on its connections."""

import asyncio
import gc
import logging
import os
import socket
from collections import OrderedDict
from collections.abc import Iterable
from typing import Unpack

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from logitext.classifying.run import Options
from logitext.errors import InputError
from logitext.server.app import create_app
from logitext.server.settings import Settings

_log = logging.getLogger(__name__)

# Longer than proxies keep an idle connection, so that we never close one as they reuse it.
_SECONDS_TO_KEEP_ALIVE = 75
_SECONDS_TO_FINISH = 10
_SECONDS_FOR_HEADERS = 10
_MOST_HEADER_BYTES = 2**16
_MOST_CONNECTIONS = 10_000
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
        h11_max_incomplete_event_size=_MOST_HEADER_BYTES,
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
    for policy in app.state.policies.with_shadows():
        policy.announce()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    _log.info("serving on http://%s:%d", host, port)


def bounded_protocol() -> type[asyncio.Protocol]:
    """A protocol for one server that closes connections which send no whole request.

    It builds on h11, because httptools drops the body of a request that offers an upgrade to
    HTTP/2, as Java's client does by default.
    """
    # Half of the process's files are left for the model and the store.
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
    most = min(files // 2, _MOST_CONNECTIONS) if files > 0 else _MOST_CONNECTIONS
    by_last_request: OrderedDict[H11Protocol, None] = OrderedDict()

    class BoundedProtocol(H11Protocol):
        _deadline_for_headers: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._expect_headers()
            by_last_request[self] = None
            if len(by_last_request) > most:
                idlest = next(filter(_is_idle, by_last_request))
                del by_last_request[idlest]
                idlest.transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            by_last_request.pop(self, None)
            self._stop_expecting()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            before = self.cycle
            super().data_received(data)
            if self.cycle is not before:
                by_last_request.move_to_end(self)
                self._stop_expecting()
            elif not _is_being_answered(self):
                self._expect_headers()

        def _should_upgrade(self) -> bool:
            """No offer is taken up, and none is worth a line in the log."""
            return False

        def _expect_headers(self) -> None:
            if self._deadline_for_headers is None:
                timer = self.loop.call_later(_SECONDS_FOR_HEADERS, self.transport.abort)
                self._deadline_for_headers = timer

        def _stop_expecting(self) -> None:
            if self._deadline_for_headers is not None:
                self._deadline_for_headers.cancel()
            self._deadline_for_headers = None

    return BoundedProtocol


def _is_idle(connection: H11Protocol) -> bool:
    return not _is_being_answered(connection) or connection.cycle.more_body


def _is_being_answered(connection: H11Protocol) -> bool:
    """A client that has stopped reading its reply does not count."""
    is_open = connection.cycle is not None and not connection.cycle.response_complete
    return is_open and not connection.flow.write_paused
