"""Send one request, once, within its deadline and the run's budget.

This goes straight to aiohttp. OpenAI's SDK spends several times as long on each request, retries
out of the meter's sight, and times each read, so a trickling reply would never end.
"""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic_core import from_json

from logitext.errors import ModelError
from logitext.models.budget import Meter
from logitext.models.remote.dialect import Body, output_cap
from logitext.models.remote.endpoint import Endpoint
from logitext.models.remote.failures import FailureKind, RequestFailure, diagnose
from logitext.models.remote.replies import tokens_used

_CONNECT_SECONDS = 10
_DEADLINE_STEPS = 20
_LARGEST_REPLY = 64 * 2**20
"""Room for a long train of thought with its probabilities, but not for a reply without end."""
_MAY_BE_BILLED = (FailureKind.FLAKY, FailureKind.SLOW, FailureKind.CAP_REACHED)


class Transport:
    def __init__(
        self, session: aiohttp.ClientSession, endpoint: Endpoint, meter: Meter, timeout: float
    ) -> None:
        self._timeout = timeout
        self._session = session
        self._endpoint = endpoint
        self._meter = meter
        self._key = endpoint.key()
        # Never the session's defaults, which aiohttp also sends to a proxy in clear text.
        self._headers = endpoint.headers()

    async def post(self, route: str, body: Body) -> dict[str, Any]:
        """Return the JSON of a successful reply, or raise `RequestFailure` or `BudgetSpent`."""
        payload = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        # No token is shorter than a byte, and the JSON outweighs what a chat template adds.
        most_tokens = len(payload) + output_cap(body)
        await self._meter.admit(most_tokens)
        used = None
        try:
            status, headers, reply = await self._exchange(route, payload)
            used = tokens_used(reply)
            if status != 200 or (isinstance(reply, dict) and reply.get("error")):
                raise diagnose(status, reply, headers, model=body["model"], key=self._key)
        except RequestFailure as failure:
            if used is None and failure.kind not in _MAY_BE_BILLED:
                used = (0, 0)
            raise
        finally:
            self._meter.settle(most_tokens, used)
        if not isinstance(reply, dict):
            raise RequestFailure(FailureKind.FLAKY, "the server's reply was not JSON")
        return reply

    async def _exchange(self, route: str, payload: bytes) -> tuple[int, Mapping[str, str], Any]:
        # aiohttp's errors quote URLs and headers, so their words are passed on only where safe.
        try:
            async with (
                _deadline(self._timeout),
                self._session.post(
                    self._endpoint.url(route),
                    data=payload,
                    headers=self._headers,
                    allow_redirects=False,
                ) as response,
            ):
                return response.status, response.headers, await _read(response)
        except aiohttp.ClientConnectorError as error:
            kind, cause = FailureKind.UNREACHABLE, f"cannot connect ({error.os_error})"
        except aiohttp.ConnectionTimeoutError:
            kind, cause = FailureKind.UNREACHABLE, "cannot connect (timed out)"
        except aiohttp.ClientHttpProxyError as error:
            kind, cause = FailureKind.UNREACHABLE, f"the proxy answered HTTP {error.status}"
        except ValueError:
            kind, cause = FailureKind.FATAL, "its address or its proxy's is not valid"
        except TimeoutError:
            kind, cause = FailureKind.SLOW, f"no complete reply within {self._timeout:g} s"
        except (aiohttp.ClientError, OSError):
            kind, cause = FailureKind.FLAKY, "the connection to the server was lost"
        raise RequestFailure(kind, cause)


@asynccontextmanager
async def open_transport(
    endpoint: Endpoint, meter: Meter, timeout: float
) -> AsyncIterator[Transport]:
    async with aiohttp.ClientSession(
        proxy=_proxy_for(endpoint),
        connector=_connector_for(endpoint),
        timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
    ) as session:
        yield Transport(session, endpoint, meter, timeout)


@asynccontextmanager
async def _deadline(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but a standstill of the loop, however long, counts as one step.

    The loop stands still while the caller works on a verdict. A reply that came in the meantime
    is paid for, and was not late.
    """
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def step(left: int) -> None:
        nonlocal timer
        if left:
            timer = loop.call_later(seconds / _DEADLINE_STEPS, step, left - 1)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds / _DEADLINE_STEPS, step, _DEADLINE_STEPS - 1)
        try:
            yield
        finally:
            timer.cancel()


async def _read(response: aiohttp.ClientResponse) -> Any:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > _LARGEST_REPLY:
            raise RequestFailure(FailureKind.FLAKY, "the server's reply had no end")
    try:
        return from_json(content)
    except ValueError:
        return content.decode(errors="replace")


def _proxy_for(endpoint: Endpoint) -> str | None:
    """Look once. aiohttp's own `trust_env` looks for every request, in a thread."""
    url = urlsplit(endpoint.address)
    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    proxy = proxies.get(scheme, "").strip()
    if not proxy or proxy_bypass(url.netloc):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise ModelError(
            f"`{scheme.upper()}_PROXY` must name an HTTP proxy, as SOCKS and other kinds are not "
            f"supported; set `{url.scheme.upper()}_PROXY` to one, or add the server to `NO_PROXY`"
        )
    return proxy


def _connector_for(endpoint: Endpoint) -> aiohttp.TCPConnector:
    if endpoint.address.startswith("http://"):
        return aiohttp.TCPConnector(limit=0)
    import httpx2

    try:
        # `SSL_CERT_FILE`, `SSL_CERT_DIR`, or else the system's store, which Python alone may miss.
        return aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context())
    except OSError as error:
        path = os.environ.get("SSL_CERT_FILE")
        source = f"`SSL_CERT_FILE` ({path})" if path else "the system's store"
        raise ModelError(f"cannot read the certificates in {source}: {error}") from None
