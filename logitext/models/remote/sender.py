"""See a request through: pace it, adapt it, retry it, and know when to stop the whole run."""

import asyncio
import random
from collections import Counter
from time import monotonic
from typing import NoReturn, TypeVar

from logitext.errors import ModelError
from logitext.models.budget import BudgetSpent
from logitext.models.interface import Unknown
from logitext.models.remote.dialect import Body, Dialect
from logitext.models.remote.pacing import Gate, Window
from logitext.models.remote.requests import Request
from logitext.models.remote.transport import Transport
from logitext.models.remote.trouble import Kind, Trouble

T = TypeVar("T")

_TRIES = {Kind.BUSY: 10, Kind.FLAKY: 4, Kind.UNREACHABLE: 4, Kind.UNREADABLE: 3, Kind.SLOW: 2}
"""How often one request may meet each kind of trouble. The other kinds would only come again."""
_ABOUT_THE_TEXT = (Kind.UNREADABLE, Kind.DECLINED, Kind.TOO_LONG)
"""Trouble that shows the server to be working."""
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 16
_LONGEST_RETRY_AFTER = 120
"""A longer one means a daily limit, which the user should hear of and not sit through."""
_LOST_IN_OUTAGE = 5
"""This many requests, all given up with no answer to any other, are no fault of their texts."""
_LONGEST_OUTAGE = 90
"""Seconds of nothing but failures. Limits by the minute have lifted by then."""


class Sender:
    def __init__(self, transport: Transport, dialect: Dialect, window: Window) -> None:
        self._transport = transport
        self._dialect = dialect
        self._gate = Gate(window)
        self._replies = 0
        self._lost = 0
        """Requests given up since the last reply."""
        self._failing_since: float | None = None
        self._stopped: str | None = None

    async def send(self, request: Request[T]) -> T | Unknown:
        """Return the answer or why there is none; raise `ModelError` if no request can succeed."""
        met: Counter[Kind] = Counter()
        replies_before = None
        while True:
            async with self._gate.place(retry=replies_before is not None) as in_flight:
                if self._stopped:
                    raise ModelError(self._stopped)
                if replies_before is None:
                    replies_before = self._replies
                body, started = request.body(), monotonic()
                try:
                    reply = await self._transport.post(request.route, body)
                    self._gate.window.answered(in_flight, monotonic() - started)
                    answer = request.read(reply)
                except BudgetSpent as spent:
                    return Unknown(str(spent))
                except Trouble as trouble:
                    if self._adapt(trouble, body):
                        continue
                    met[trouble.kind] += 1
                    wait = _wait_after(trouble, met[trouble.kind])
                    self._take_note(trouble, started, wait)
                    if met[trouble.kind] >= _TRIES.get(trouble.kind, 1):
                        return self._give_up(trouble, in_outage=self._replies == replies_before)
                else:
                    self._heard_from_model()
                    return answer
            await asyncio.sleep(wait)

    def _adapt(self, trouble: Trouble, sent: Body) -> bool:
        """If the trouble is a refused parameter, see that it is never sent again."""
        if trouble.kind not in (Kind.REJECTED, Kind.FORBIDDEN):
            return False
        parameter = self._dialect.blamed(sent, trouble.complaint)
        if parameter and not self._dialect.give_up(parameter, sent):
            self._stop(trouble)
        return parameter is not None

    def _take_note(self, trouble: Trouble, started: float, wait: float) -> None:
        """Draw from one failed attempt what it says about the server."""
        if trouble.kind in _ABOUT_THE_TEXT:
            self._heard_from_model()
            return
        if trouble.kind is not Kind.REJECTED:
            self._failing_since = self._failing_since or monotonic()
        if (
            trouble.kind in (Kind.FATAL, Kind.BAD_KEY, Kind.FORBIDDEN)
            or (trouble.kind is Kind.UNREACHABLE and not self._replies)
            or wait > _LONGEST_RETRY_AFTER
            or started - (self._failing_since or started) > _LONGEST_OUTAGE
        ):
            self._stop(trouble)
        if trouble.kind is Kind.SLOW:
            self._gate.window.timed_out()
        elif trouble.kind is Kind.BUSY:
            self._gate.window.overloaded(self._gate.in_flight)
            if self._gate.in_flight == 1:
                # Even one is too many, so the limit is on the rate and only waiting helps.
                self._gate.pause(wait)

    def _give_up(self, trouble: Trouble, *, in_outage: bool) -> Unknown:
        if in_outage:
            self._lost += 1
            if trouble.kind is Kind.UNREACHABLE or self._lost >= _LOST_IN_OUTAGE:
                self._stop(trouble)
        return Unknown(trouble.cause, refused=trouble.kind is Kind.DECLINED)

    def _heard_from_model(self) -> None:
        self._replies += 1
        self._lost = 0
        self._failing_since = None

    def _stop(self, trouble: Trouble) -> NoReturn:
        """End the run. Requests that wait their turn raise the same error and are not sent."""
        endpoint = self._dialect.endpoint
        self._stopped = f"`{self._dialect.model}` at {endpoint.address}: {trouble.cause}"
        if trouble.kind is Kind.BAD_KEY:
            self._stopped += f"; check `{endpoint.key_source}`"
        if trouble.retry_after and trouble.retry_after > _LONGEST_RETRY_AFTER:
            self._stopped += f"; it asks for a wait of {trouble.retry_after:,.0f} s"
        self._gate.resume()
        raise ModelError(self._stopped) from None


def _wait_after(trouble: Trouble, times: int) -> float:
    if trouble.kind is Kind.UNREADABLE:
        return 0
    if trouble.retry_after is not None and trouble.retry_after > 0:
        return trouble.retry_after
    # Jitter keeps requests that failed together from coming back together.
    return min(_FIRST_WAIT * 2.0 ** (times - 1), _LONGEST_WAIT) * random.uniform(0.75, 1)
