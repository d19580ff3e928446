"""Say how far work of several stages has come."""

from collections.abc import Callable, Coroutine, Sequence
from itertools import count
from typing import Any, TypeVar

from logitext.concurrency.pipeline import together

_T = TypeVar("_T")

StageProgress = Callable[[str, int, int], object]
"""Receives the stage in words, how many of its steps are done, and how many it has."""


async def stage(
    progress: StageProgress, name: str, steps: Sequence[Coroutine[Any, Any, _T]]
) -> Sequence[_T]:
    """Return the steps' results. They run together, and each is reported as it ends."""
    done = count(1)

    async def reported(step: Coroutine[Any, Any, _T]) -> _T:
        result = await step
        progress(name, next(done), len(steps))
        return result

    progress(name, 0, len(steps))
    return await together([reported(step) for step in steps])
