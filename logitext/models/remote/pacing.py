"""Find how many requests a server takes at once, and keep to that.

A hosted server says when it has too many, with a 429. A local one queues them in silence, and
only the time that they take gives it away.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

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
