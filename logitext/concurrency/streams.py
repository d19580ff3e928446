"""Hand the items of an asynchronous source to plain or async callers, who may stop at any time."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterable, Iterator
from contextlib import aclosing, closing
from typing import TypeVar

from logitext.concurrency.synchronous import iterate

_T = TypeVar("_T")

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
    with closing(iterate(batches)) as each:
        for batch in each:
            yield from batch


async def detached(batches: AsyncGenerator[Iterable[_T]]) -> AsyncGenerator[_T]:
    """Run the source in a task of its own, a batch at a time as they are wanted.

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
