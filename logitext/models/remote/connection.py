"""A remote model in use by one run: pace each request, adapt it, retry it, or stop the run.

A hosted server says when it has too many requests, with a 429. A local one queues them in silence,
and only the time that they take gives it away.
"""

import asyncio
import random
from collections import Counter, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, NoReturn, TypeVar

from logitext.errors import ModelError
from logitext.models.budget import BudgetSpent
from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.remote.dialect import Body, Dialect
from logitext.models.remote.failures import FailureKind, RequestFailure
from logitext.models.remote.replies import revision_in
from logitext.models.remote.requests import (
    RemoteRequest,
    dialogue_request,
    judging_requests,
    writing_request,
)

if TYPE_CHECKING:
    from logitext.models.remote.transport import Transport

T = TypeVar("T")

_TRIES = {
    FailureKind.BUSY: 10,
    FailureKind.FLAKY: 4,
    FailureKind.UNREACHABLE: 4,
    FailureKind.UNREADABLE: 3,
    FailureKind.SLOW: 2,
    FailureKind.CAP_REACHED: 2,
}
"""How often one request may meet each kind of failure. The other kinds would only come again."""
_ABOUT_THE_TEXT = (
    FailureKind.UNREADABLE,
    FailureKind.CAP_REACHED,
    FailureKind.DECLINED,
    FailureKind.TOO_LONG,
)
"""Failures that show the server to be working."""
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 16
_LONGEST_RETRY_AFTER = 120
"""A longer one means a daily limit, which the user should hear of and not sit through."""
_LOST_IN_OUTAGE = 5
"""This many requests, all given up with no answer to any other, are no fault of their texts."""
_LONGEST_OUTAGE = 90
"""Seconds of nothing but failures. Limits by the minute have lifted by then."""
_FIRST_WIDTH = 4
"""Few, since a bad key or a refused parameter fails every request of the first wave."""
_FIRST_GROWTH = 8
"""The factor by which each round trip raises the limit, until the server first objects."""
_LATER_GROWTH = 0.05
"""What each answer adds after that. It is also the share of requests that probe the limit."""


@dataclass(slots=True)
class ConcurrencyLimit:
    """How many requests to keep in flight. It outlives runs."""

    ceiling: int
    patience: float
    """The longest that a request should take, its time in the server's queue included."""
    width: float = _FIRST_WIDTH
    found_limit: bool = False

    def __post_init__(self) -> None:
        self.width = min(self.width, self.ceiling)

    def answered(self, in_flight: int, seconds: float) -> None:
        """Learn from a request that took `seconds` as the last of `in_flight`."""
        # At worst the server took them in turn, and then this many would use up our patience.
        bearable = in_flight * self.patience / max(seconds, 1e-6)
        if seconds > self.patience:
            self.width = max(1, min(self.width, bearable))
            return
        if self.found_limit:
            wider = min(self.width + max(_LATER_GROWTH, 1 / self.width), 2 * in_flight)
        else:
            wider = in_flight * _FIRST_GROWTH
        self.width = max(self.width, min(wider, bearable, self.ceiling))

    def overloaded(self, in_flight: int) -> None:
        """Give up one place for each request turned away: what is left is what the server took."""
        self.found_limit = True
        self.width = max(1, min(self.width, in_flight) - 1)

    def timed_out(self) -> None:
        """One lost request says little, but if all are lost the limit falls to one."""
        self.width = max(1, self.width - 1)


class RequestQueue:
    """Lets the requests of one run through as its `ConcurrencyLimit` allows, retries first."""

    def __init__(self, limit: ConcurrencyLimit) -> None:
        self.limit = limit
        self.in_flight = 0
        self._waiting: deque[asyncio.Future[int]] = deque()
        self._pause: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def place(self, *, retry: bool) -> AsyncIterator[int]:
        """Hold a place, and tell how many are in flight with this one."""
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if retry else self._waiting.append)(turn)
        self._admit()
        try:
            yield await turn
        finally:
            # A task can be cancelled after it was given its place and before it woke.
            if turn.done() and not turn.cancelled():
                self.in_flight -= 1
                self._admit()

    def pause(self, seconds: float) -> None:
        """Let nothing through for a while."""
        if self._pause is None:
            self._pause = asyncio.get_running_loop().call_later(seconds, self.resume)

    def resume(self) -> None:
        if self._pause is not None:
            self._pause.cancel()
            self._pause = None
        self._admit()

    def _admit(self) -> None:
        while self._waiting and not self._pause and self.in_flight < int(self.limit.width):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self.in_flight += 1
                turn.set_result(self.in_flight)


class RemoteConnection:
    def __init__(self, transport: "Transport", dialect: Dialect, limit: ConcurrencyLimit) -> None:
        self._transport = transport
        self._dialect = dialect
        self._queue = RequestQueue(limit)
        self._replies = 0
        self._lost = 0
        """Requests given up since the last reply."""
        self._failing_since: float | None = None
        self._stopped: str | None = None

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        answers: dict[int, Answer] = {}
        for positions, request in judging_requests(self._dialect, questions):
            outcome = await self.send(request)
            if isinstance(outcome, Unknown):
                outcome = [outcome] * len(positions)
            answers.update(zip(positions, outcome, strict=True))
        return [answers[position] for position in range(len(questions))]

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        return await self.send(writing_request(self._dialect, brief))

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> str | Unknown:
        return await self.send(dialogue_request(self._dialect, turns, most_tokens))

    async def send(self, request: RemoteRequest[T]) -> T | Unknown:
        """Return the answer or why there is none; raise `ModelError` if no request can succeed."""
        met: Counter[FailureKind] = Counter()
        replies_before = None
        while True:
            async with self._queue.place(retry=replies_before is not None) as in_flight:
                if self._stopped:
                    raise ModelError(self._stopped)
                if replies_before is None:
                    replies_before = self._replies
                body, started = request.body(), monotonic()
                try:
                    reply = await self._transport.post(request.route, body)
                    self._queue.limit.answered(in_flight, monotonic() - started)
                    answer = request.read(reply)
                    self._dialect.revision = revision_in(reply)
                except BudgetSpent as spent:
                    return Unknown(str(spent))
                except RequestFailure as failure:
                    if self._adapt(failure, body):
                        continue
                    met[failure.kind] += 1
                    wait = _wait_after(failure, met[failure.kind])
                    self._learn_from(failure, started, wait)
                    if met[failure.kind] >= _TRIES.get(failure.kind, 1):
                        return self._give_up(failure, in_outage=self._replies == replies_before)
                else:
                    self._heard_from_model()
                    return answer
            await asyncio.sleep(wait)

    def _adapt(self, failure: RequestFailure, sent: Body) -> bool:
        """Return whether the failure is a refused parameter, which is then never sent again."""
        if failure.kind not in (FailureKind.REJECTED, FailureKind.FORBIDDEN):
            return False
        parameter = self._dialect.parameter_named(sent, failure.complaint)
        if parameter and not self._dialect.stop_sending(parameter, sent, failure.complaint):
            self._stop(failure)
        return parameter is not None

    def _learn_from(self, failure: RequestFailure, started: float, wait: float) -> None:
        """Slow down, or stop the run, as one failed attempt calls for."""
        if failure.kind is FailureKind.CAP_REACHED:
            self._dialect.seen_thinking = True
        if failure.kind in _ABOUT_THE_TEXT:
            self._heard_from_model()
            return
        if failure.kind is not FailureKind.REJECTED:
            self._failing_since = self._failing_since or monotonic()
        if (
            failure.kind in (FailureKind.FATAL, FailureKind.BAD_KEY, FailureKind.FORBIDDEN)
            or (failure.kind is FailureKind.UNREACHABLE and not self._replies)
            or wait > _LONGEST_RETRY_AFTER
            or started - (self._failing_since or started) > _LONGEST_OUTAGE
        ):
            self._stop(failure)
        if failure.kind is FailureKind.SLOW:
            self._queue.limit.timed_out()
        elif failure.kind is FailureKind.BUSY:
            self._queue.limit.overloaded(self._queue.in_flight)
            if self._queue.in_flight == 1:
                # Even one is too many, so the limit is on the rate and only waiting helps.
                self._queue.pause(wait)

    def _give_up(self, failure: RequestFailure, *, in_outage: bool) -> Unknown:
        if in_outage:
            self._lost += 1
            if failure.kind is FailureKind.UNREACHABLE or self._lost >= _LOST_IN_OUTAGE:
                self._stop(failure)
        return Unknown(failure.cause, refused=failure.kind is FailureKind.DECLINED)

    def _heard_from_model(self) -> None:
        self._replies += 1
        self._lost = 0
        self._failing_since = None

    def _stop(self, failure: RequestFailure) -> NoReturn:
        """End the run. Requests that wait their turn raise the same error and are not sent."""
        endpoint = self._dialect.endpoint
        self._stopped = f"`{self._dialect.model}` at {endpoint.address}: {failure.cause}"
        if failure.kind is FailureKind.BAD_KEY:
            self._stopped += f"; check `{endpoint.key_source}`"
        if failure.retry_after and failure.retry_after > _LONGEST_RETRY_AFTER:
            self._stopped += f"; it asks for a wait of {failure.retry_after:,.0f} s"
        self._queue.resume()
        raise ModelError(self._stopped) from None


def _wait_after(failure: RequestFailure, times: int) -> float:
    if failure.kind in _ABOUT_THE_TEXT:
        return 0
    if failure.retry_after is not None and failure.retry_after > 0:
        return failure.retry_after
    # Jitter keeps requests that failed together from coming back together.
    return min(_FIRST_WAIT * 2.0 ** (times - 1), _LONGEST_WAIT) * random.uniform(0.75, 1)
