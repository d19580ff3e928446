"""Run the asynchronous core from ordinary code, or stream its results to either kind of caller.

It runs on a private event loop in the caller's own thread, so that the caller's iterators and
functions stay on that thread. Only where the thread already runs a loop, as in Jupyter, does it
move to another.
"""

import asyncio
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Generator,
    Iterable,
    Iterator,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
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
    """Return the plain twin of an async function: `prove` for `aprove`, with its docs."""

    @wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return wait_for(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removeprefix("a")
    return call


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


# A loop holds its tasks only weakly.
_pumps: set[asyncio.Task[None]] = set()


class Stream(Iterator[_T], AsyncIterator[_T]):
    """The source must not refer to the stream, so that dropping the stream closes it at once."""

    def __init__(self, batches: AsyncGenerator[list[_T]]) -> None:
        self.batches = batches
        """The same items in runs, for a caller that closes them itself."""
        self._synchronous = _synchronous(batches)
        self._asynchronous = detached(batches)

    def __next__(self) -> _T:
        return next(self._synchronous)

    async def __anext__(self) -> _T:
        return await anext(self._asynchronous)

    def close(self) -> None:
        """Stop early, and cancel what is in flight."""
        self._synchronous.close()

    async def aclose(self) -> None:
        await self._asynchronous.aclose()


def _synchronous(batches: AsyncGenerator[Iterable[_T]]) -> Generator[_T]:
    with Loop() as loop:
        try:
            while (batch := loop.run(next_of(batches))) is not None:
                yield from batch
        finally:
            loop.run(_close(batches))


async def detached(batches: AsyncGenerator[Iterable[_T]]) -> AsyncGenerator[_T]:
    """Yield the items, from a task of its own that takes a batch whenever one is wanted.

    A loop that ends closes all unfinished generators at once, which nested ones do not survive. But
    it first cancels its tasks, and that closes them in order.
    """
    wanted, ready = asyncio.Queue[None](), asyncio.Queue[Iterable[_T] | None]()

    async def pump() -> None:
        async with aclosing(batches):
            async for batch in batches:
                ready.put_nowait(batch)
                await wanted.get()

    task = asyncio.create_task(pump())
    _pumps.add(task)
    task.add_done_callback(_pumps.discard)
    task.add_done_callback(lambda _: ready.put_nowait(None))
    try:
        while (batch := await ready.get()) is not None:
            for item in batch:
                yield item
            wanted.put_nowait(None)
        await task
    finally:
        if task.cancel():
            await asyncio.wait([task])
