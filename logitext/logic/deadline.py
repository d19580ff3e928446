"""Stop exact reasoning when its time is up.

Reasoning never yields to the event loop, so no timer can cancel it. Its long loops call
`check_time` instead, and whoever set the deadline decides what unfinished work is worth.
"""

import time
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from threading import Event

_deadline = ContextVar("deadline", default=inf)
_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)


class OutOfTime(Exception):
    pass


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Yield the block must not `await` or `yield`, or other work would get its deadline."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    """Let another thread cancel the reasoning of this block, and of the tasks that it starts."""
    token = _cancelled.set(event)
    try:
        yield
    finally:
        _cancelled.reset(token)


def check_time() -> float:
    """Return the seconds that are left, if there are any."""
    if (event := _cancelled.get()) and event.is_set():
        raise CancelledError
    if (left := _deadline.get() - time.monotonic()) <= 0:
        raise OutOfTime
    return left
