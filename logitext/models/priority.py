"""Rank the work that shares the embedded model: short messages, long ones, then the background."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

BACKGROUND = math.inf
# Messages up to this length have the first rank, and each doubling is one rank later. Coarse ranks
# let messages of like length share a batch.
_SHORT_CHARACTERS = 256
# Long enough for a message to take in one answer and ask its next question.
_GRACE_SECONDS = 0.05

current_rank: ContextVar[float] = ContextVar("current_rank", default=0)
"""Of what is asked now, and by the tasks that are started now. A lower rank goes first."""
_busy_until: dict[float, float] = {}
"""By rank, for every run in the process, as all share the cores."""


def rank_for(characters: int) -> float:
    """Return the rank of a message of this length. Background work stays in the background."""
    return max(current_rank.get(), (characters // _SHORT_CHARACTERS).bit_length())


@contextmanager
def ranked(rank: float) -> Iterator[None]:
    token = current_rank.set(rank)
    try:
        yield
    finally:
        current_rank.reset(token)


def low_priority() -> AbstractContextManager[None]:
    """Return what is asked in the block uses only the time that nothing else needs."""
    return ranked(BACKGROUND)


def mark_busy(rank: float) -> None:
    """Keep later ranks waiting for a moment."""
    _busy_until[rank] = time.monotonic() + _GRACE_SECONDS


def is_outranked(rank: float) -> bool:
    now = time.monotonic()
    return any(other < rank and now < until for other, until in _busy_until.copy().items())
