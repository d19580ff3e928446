"""Bound the connections that have sent no whole request, which uvicorn would keep for ever."""

import asyncio
import os
from collections import OrderedDict

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SECONDS_FOR_HEADERS = 10
_MOST_HEADER_BYTES = 2**16
_MOST_CONNECTIONS = 10_000


def bounded_protocol() -> type[asyncio.Protocol]:
    """For one server. Half of the process's files are left for the model and the store."""
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
    most = min(files // 2, _MOST_CONNECTIONS) if files > 0 else _MOST_CONNECTIONS
    by_last_request: OrderedDict[HttpToolsProtocol, None] = OrderedDict()

    class BoundedProtocol(HttpToolsProtocol):
        _deadline_for_headers: asyncio.TimerHandle | None = None
        _header_bytes = 0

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

        def data_received(self, data: bytes | memoryview) -> None:
            if not _is_being_answered(self):
                self._expect_headers()
            self._header_bytes += len(data)
            super().data_received(data)
            if self._header_bytes > _MOST_HEADER_BYTES:
                self.transport.abort()

        def on_headers_complete(self) -> None:
            by_last_request.move_to_end(self)
            self._stop_expecting()
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._stop_expecting()
            super().on_body(body)

        def _expect_headers(self) -> None:
            if self._deadline_for_headers is None:
                timer = self.loop.call_later(_SECONDS_FOR_HEADERS, self.transport.abort)
                self._deadline_for_headers = timer

        def _stop_expecting(self) -> None:
            if self._deadline_for_headers is not None:
                self._deadline_for_headers.cancel()
            self._deadline_for_headers, self._header_bytes = None, 0

    return BoundedProtocol


def _is_idle(connection: HttpToolsProtocol) -> bool:
    return not _is_being_answered(connection) or connection.cycle.more_body


def _is_being_answered(connection: HttpToolsProtocol) -> bool:
    """A client that has stopped reading its reply does not count."""
    is_open = connection.cycle is not None and not connection.cycle.response_complete
    return is_open and not connection.flow.write_paused
