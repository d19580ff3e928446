"""Send one request, once, within its deadline and the run's budget.

The `openai` client works out the address and the headers, and its aiohttp transport deals with
proxies and certificates. Each request goes straight to that transport: the client's own `post`
works all of this out anew each time, which doubles the processor time of a message.
"""

import asyncio
import os
from contextlib import aclosing, closing
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
from pydantic_core import from_json, to_json

from logitext.errors import ModelError
from logitext.models.budget import Meter
from logitext.models.remote.dialect import Body, Endpoint, output_cap
from logitext.models.remote.failures import FailureKind, RequestFailure, diagnose
from logitext.models.remote.replies import tokens_used

_TIME_TO_CONNECT = {"timeout": {"connect": 10}}
_DEADLINE_STEPS = 20
_LARGEST_REPLY = 64 * 2**20
"""Room for a long train of thought with its probabilities, but not for a reply without end."""
_MAY_BE_BILLED = (FailureKind.FLAKY, FailureKind.SLOW, FailureKind.CAP_REACHED)
_ACCOUNT_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
_BAD_ADDRESS = "its address or its proxy's is not valid"


class Transport:
    """The connections of one run to one server."""

    def __init__(self, endpoint: Endpoint, meter: Meter, timeout: float) -> None:
        self._meter, self._timeout, self._key = meter, timeout, endpoint.key()
        try:
            self._http = _http_client(endpoint)
            client = openai.AsyncOpenAI(
                base_url=endpoint.address,
                api_key=self._key or "none",  # It insists on one, even for a server that has none.
                http_client=self._http,
                max_retries=0,
            )
            query = endpoint.query and f"?{endpoint.query}"
            routes = ("chat/completions", "decisions")
            self._urls = {route: client.base_url.join(route + query) for route in routes}
        except (ValueError, httpx2.InvalidURL):
            raise ModelError(f"cannot use {endpoint.address}: {_BAD_ADDRESS}") from None
        self._headers = self._http.headers.copy()
        self._headers.update(_headers(client, endpoint))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def post(self, route: str, body: Body) -> dict[str, Any]:
        """Return the JSON of a successful reply, or raise `RequestFailure` or `BudgetSpent`."""
        payload = to_json(body)
        # No token is shorter than a byte, and the JSON outweighs what a chat template adds.
        most_tokens = len(payload) + output_cap(body)
        await self._meter.admit(most_tokens)
        used = None
        try:
            response, reply = await self._exchange(route, payload)
            status, used = response.status_code, tokens_used(reply)
            if status != 200 or (isinstance(reply, dict) and reply.get("error")):
                raise diagnose(status, reply, response.headers, model=body["model"], key=self._key)
        except RequestFailure as failure:
            if used is None and failure.kind not in _MAY_BE_BILLED:
                used = (0, 0)
            raise
        finally:
            self._meter.settle(most_tokens, used)
        if not isinstance(reply, dict):
            raise RequestFailure(FailureKind.FLAKY, "the server's reply was not JSON")
        return reply

    async def _exchange(self, route: str, payload: bytes) -> tuple[httpx2.Response, Any]:
        url, headers = self._urls[route], self._headers
        request = httpx2.Request(
            "POST", url, headers=headers, content=payload, extensions=_TIME_TO_CONNECT
        )
        try:
            async with asyncio.timeout(None) as timeout:
                with closing(_Deadline(timeout, self._timeout)):
                    response = await self._http.send(request, stream=True)
                    async with aclosing(response):
                        return response, await _read(response)
        except TimeoutError:
            kind, cause = FailureKind.SLOW, f"no complete reply within {self._timeout:g} s"
        except (httpx2.HTTPError, aiohttp.ClientError, OSError, ValueError) as error:
            kind, cause = _network_failure(error)
        raise RequestFailure(kind, cause)


def _http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    url, proxies = httpx2.URL(endpoint.address), getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if urlsplit(proxies.get(scheme, "")).scheme.startswith("socks") and not proxy_bypass(url.host):
        raise ModelError(
            f"`{scheme.upper()}_PROXY` must name an HTTP proxy, as SOCKS is not supported; set "
            f"`{url.scheme.upper()}_PROXY` to one, or add the server to `NO_PROXY`"
        )
    try:
        # Reading a bundle of certificates is slow, and plain HTTP needs none.
        certificates = httpx2.create_ssl_context(trust_env=url.scheme == "https")
    except OSError as error:
        path = os.environ.get("SSL_CERT_FILE")
        source = f"`SSL_CERT_FILE` ({path})" if path else "the system's store"
        raise ModelError(f"cannot read the certificates in {source}: {error}") from None
    unlimited = httpx2.Limits(max_connections=0)  # Our own pacing sets the limit.
    return openai.DefaultAioHttpClient(
        verify=certificates, limits=unlimited, follow_redirects=False
    )


def _headers(client: openai.AsyncOpenAI, endpoint: Endpoint) -> dict[str, str]:
    """Return the client's headers, without those that are meant for another server."""
    headers = {
        name.lower(): value.strip()
        for name, value in client.default_headers.items()
        if isinstance(value, str) and not name.startswith("X-Stainless")  # They describe this host.
    }
    if not endpoint.owns_openai_key:
        # Custom headers can hold a gateway's key, and then `OPENAI_BASE_URL` says whose it is.
        allowed = _PLAIN_HEADERS if os.environ.get("OPENAI_BASE_URL") else headers.keys()
        private = ("authorization", "api-key", *_ACCOUNT_HEADERS)
        headers = {name: headers[name] for name in allowed if name not in private}
    if key := endpoint.key():
        headers.setdefault("authorization", client.auth_headers["Authorization"])
        if endpoint.is_azure:
            headers["api-key"] = key
    for name, value in headers.items():
        if not (f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
            source = _ACCOUNT_HEADERS.get(name, "OPENAI_CUSTOM_HEADERS")
            raise ModelError(f"`{source}` holds characters that no header can carry")
    return {name: value for name, value in headers.items() if value}


def _network_failure(error: Exception) -> tuple[FailureKind, str]:
    """Return what went wrong in our own words, since aiohttp's quote URLs and headers."""
    match error.__cause__ if isinstance(error, httpx2.HTTPError) else error:
        case aiohttp.ClientConnectorError(os_error=reason):
            return FailureKind.UNREACHABLE, f"cannot connect ({reason})"
        case aiohttp.ConnectionTimeoutError():
            return FailureKind.UNREACHABLE, "cannot connect (timed out)"
        case aiohttp.ClientHttpProxyError(status=status):
            return FailureKind.UNREACHABLE, f"the proxy answered HTTP {status}"
        case ValueError():
            return FailureKind.FATAL, _BAD_ADDRESS
    return FailureKind.FLAKY, "the connection to the server was lost"


class _Deadline:
    """Expires a timeout after so many seconds, of which a standstill of the loop counts little.

    The loop stands still while the caller works on a verdict. A reply that came in the meantime
    is paid for, and was not late.
    """

    def __init__(self, timeout: asyncio.Timeout, seconds: float) -> None:
        self._timeout, self._seconds_a_step = timeout, seconds / _DEADLINE_STEPS
        self._step(_DEADLINE_STEPS)

    def close(self) -> None:
        self._timer.cancel()

    def _step(self, left: int) -> None:
        loop = asyncio.get_running_loop()
        if left:
            self._timer = loop.call_later(self._seconds_a_step, self._step, left - 1)
        else:
            self._timeout.reschedule(loop.time())


async def _read(response: httpx2.Response) -> Any:
    """Return the reply's JSON, or else its text."""
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _LARGEST_REPLY:
            raise RequestFailure(FailureKind.FLAKY, "the server's reply had no end")
    try:
        return from_json(content)
    except ValueError:
        return content.decode(errors="replace")
