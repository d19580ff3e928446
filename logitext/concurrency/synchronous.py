"""Run the asynchronous core from ordinary code.

It runs on a private event loop in the caller's own thread, so that the caller's iterators and
functions stay on that thread. Only where the thread already runs a loop, as in Jupyter, does it
move to another.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, Self, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")

# A stream that is dropped in a reference cycle needs its loop to clean up, so the garbage collector
# must not close the loop first.
_open_loops: set[asyncio.AbstractEventLoop] = set()


def wait_for(work: Awaitable[_T]) -> _T:
    with Loop() as loop:
        return loop.run(work)


def blocking(function: Callable[_P, Awaitable[_T]]) -> Callable[_P, _T]:
    """The plain twin of an async function: `prove` for `aprove`, with its signature and docs."""

    @wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return wait_for(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removeprefix("a")
    return call


def iterate(steps: AsyncGenerator[_T]) -> Generator[_T]:
    with Loop() as loop:
        try:
            while (step := loop.run(next_of(steps))) is not None:
                yield step
        finally:
            loop.run(_close(steps))


# A generator belongs to the loop that is running when it is first touched, and in Jupyter that
# would be the caller's. So it is touched only from inside ours.
async def next_of(steps: AsyncGenerator[_T]) -> _T | None:
    return await anext(steps, None)


async def _close(steps: AsyncGenerator[_T]) -> None:
    await steps.aclose()


class Loop:
    """A private event loop that runs only while the caller waits on it."""

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        _open_loops.add(self._loop)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.run(self._loop.shutdown_asyncgens())
        finally:
            self._loop.close()
            _open_loops.discard(self._loop)

    def run(self, work: Awaitable[_T]) -> _T:
        task = asyncio.ensure_future(work, loop=self._loop)
        if _is_inside_a_loop():
            return self._run_elsewhere(task)
        try:
            return self._loop.run_until_complete(task)
        finally:
            if not task.done():  # Ctrl-C: let the work close its connections and its store
                task.cancel()
                with suppress(asyncio.CancelledError, KeyboardInterrupt):
                    self._loop.run_until_complete(task)

    def _run_elsewhere(self, task: asyncio.Future[_T]) -> _T:
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self._loop.run_until_complete, task)
            try:
                return running.result()
            finally:
                if not running.done():
                    self._loop.call_soon_threadsafe(task.cancel)


def _is_inside_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
