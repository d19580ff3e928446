"""Decide who may ask and how much, and stop working for a client that has gone."""

import asyncio
import logging
import re
import secrets
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings, as_address, is_loopback

_T = TypeVar("_T")
_OnReply = Callable[[str, int, float], None]
"""Receives each reply's route, status and seconds."""
_log = logging.getLogger(__name__)

_PAGES = ("/", "/docs")
_OPEN = (*_PAGES, "/health", "/openapi.json")
"""With the static files, what needs no token. None of it holds anything of a policy."""
_UPLOAD = re.compile("/workbench/policies/[^/]+/upload")
_SECONDS_FOR_A_BODY = 10
_DEFAULT_HEADERS = {
    b"content-security-policy": b"default-src 'none'; script-src 'self'; style-src 'self'; "
    b"img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    b"frame-ancestors 'none'; require-trusted-types-for 'script'",
    b"x-content-type-options": b"nosniff",
    b"cache-control": b"no-store",
}


class Guard:
    """Bounds the bodies that are arriving, as the judging queue does those that have arrived."""

    def __init__(
        self, app: ASGIApp, settings: Settings, most_in_hand: int, on_reply: _OnReply
    ) -> None:
        self._app, self._on_reply = app, on_reply
        self._settings = settings
        names = ["localhost", settings.host, *settings.allowed_hosts]
        self._names = set(map(_hostname, names)) - {""}
        self._bodies = _Bodies(settings.max_body, settings.max_body * most_in_hand)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_replied, began = False, time.monotonic()

        async def reply(message: Message) -> None:
            nonlocal has_replied
            if message["type"] == "http.response.start":
                has_replied, route = True, getattr(scope.get("route"), "path", "")
                self._on_reply(route, message["status"], time.monotonic() - began)
                message["headers"] = list((_DEFAULT_HEADERS | dict(message["headers"])).items())
            await send(message)

        try:
            await self._admit(Request(scope, receive), reply)
        except ClientDisconnect:
            pass
        except Exception as error:
            problem = error if isinstance(error, Problem) else unforeseen(error)
            if not has_replied:
                await problem.response()(scope, receive, reply)

    async def _admit(self, request: Request, send: Send) -> None:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        self._check_host(request.headers.get("host", ""))
        # Any other request has its body held in memory, so none is open to strangers.
        only_reads = request.method in ("GET", "HEAD")
        if not (only_reads and path in _PAGES):
            _check_site(request.headers)
        if not (only_reads and (path in _OPEN or path.startswith("/static/"))):
            self._check_caller(request)
        if only_reads or _UPLOAD.fullmatch(path):  # An upload goes to disk, under its own limit.
            return await self._app(request.scope, request.receive, send)
        unread: list[Message] = [{"type": "http.request", "body": await self._bodies.read(request)}]

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        return await self._app(request.scope, replay, send)

    def _check_host(self, host: str) -> None:
        """Another site can point its own name at this machine. It cannot do so with an address."""
        name = _hostname(host)
        if name not in self._names and not as_address(name):
            message = "this server does not answer to that host name; add it with --allow-host"
            raise Problem(Code.FORBIDDEN, message)

    def _check_caller(self, request: Request) -> None:
        if (token := self._settings.token) is not None:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                offered = request.headers.get("x-api-key", "")  # as LiteLLM sends it
            if not secrets.compare_digest(offered.encode(), token.encode()):
                message = "send the server's token, as `Authorization: Bearer TOKEN`"
                raise Problem(Code.BAD_TOKEN, message)
        # Someone else's ASGI server may have bound the app more widely than the settings say.
        elif (peer := request.client) and as_address(peer.host) and not is_loopback(peer.host):
            raise Problem(Code.FORBIDDEN, "without a token, only this machine is served")


class _Bodies:
    """Those still arriving. If they fill their memory, the one that is longest silent gives way."""

    def __init__(self, most_each: int, most_in_all: int) -> None:
        self._most_each, self._spare = most_each, most_in_all
        self._sizes: dict[asyncio.Timeout, int] = {}

    async def read(self, request: Request) -> bytes:
        body, deadline = bytearray(), asyncio.timeout(_SECONDS_FOR_A_BODY)
        try:
            async with deadline:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self._most_each:
                        message = f"the body is larger than the limit of {self._most_each:,} bytes"
                        raise Problem(Code.TOO_LARGE, message)
                    self._hold(deadline, len(body))
        except TimeoutError:
            message = f"the body stalled, or did not arrive within {_SECONDS_FOR_A_BODY} s"
            raise Problem(Code.SLOW_BODY, message) from None
        finally:
            self._spare += self._sizes.pop(deadline, 0)
        return bytes(body)

    def _hold(self, deadline: asyncio.Timeout, size: int) -> None:
        self._spare += self._sizes.pop(deadline, 0) - size
        self._sizes[deadline] = size
        while self._spare < 0:
            self._spare += self._sizes.pop(stalled := next(iter(self._sizes)))
            if not stalled.expired():
                stalled.reschedule(0)


def _check_site(headers: Headers) -> None:
    """Browsers say which page a request comes from. Other clients send neither header."""
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
    if not is_ours:
        raise Problem(Code.FORBIDDEN, "pages of other sites may not call this server")


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def unforeseen(error: Exception) -> Problem:
    """Log where it happened but not its words, which may quote a message."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("a request failed with %s at\n%s", type(error).__name__, frames.rstrip())
    return Problem(Code.FAULT, "the server failed; its log says where")


async def while_connected(request: Request, work: Awaitable[_T]) -> _T:
    """The body must have been read, so that all that can still arrive is the disconnection."""

    async def watch() -> None:
        await request.receive()
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch())
            try:
                return await work
            finally:
                watching.cancel()
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise
