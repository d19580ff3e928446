"""Mark work that should wait while the embedded model has anything else to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_low_priority = ContextVar("is_low_priority", default=False)


@contextmanager
def low_priority() -> Iterator[None]:
    """It covers what is asked inside, and the tasks that are started there."""
    token = is_low_priority.set(True)
    try:
        yield
    finally:
        is_low_priority.reset(token)
