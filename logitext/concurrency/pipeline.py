"""Work on many items at once, and hand back their results in order and in bounded memory."""

import asyncio
import threading
import time
import types
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Sequence,
)
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

_In = TypeVar("_In")
_Out = TypeVar("_Out")

# Finished results may pile up this far behind one that is being retried.
_BACKLOG = 4096
# Reading stops for a moment this often, so that results do not wait on a slow source.
_SLICE_SECONDS = 0.02
_SLICE_ITEMS = 256
_READ_AHEAD = 1024


async def in_order(
    items: Iterable[_In] | AsyncIterable[_In],
    start: Callable[[_In], _Out | Coroutine[Any, Any, _Out]],
    width: int,
) -> AsyncGenerator[list[_Out]]:
    """Yield runs of results. `start` gives a result, or work of which `width` may be under way.

    If the source fails, the results before the failure come first. If any work fails, the rest is
    cancelled at once.
    """
    work = _OrderedWork(start, width)
    reader = asyncio.create_task(work.read(items))
    reader.add_done_callback(lambda _: work.progress.set())
    try:
        while True:
            if finished := work.take_finished():
                yield finished
            elif work.failed:
                work.failed.result()
            elif reader.done() and not work.queue:
                reader.result()
                return
            else:
                work.room.set()
                work.progress.clear()
                await work.progress.wait()
    finally:
        unfinished = [reader, *(item for item in work.queue if isinstance(item, asyncio.Task))]
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)


def eagerly(work: Coroutine[Any, Any, _Out]) -> _Out | Coroutine[Any, Any, _Out]:
    """Return the result of work that never waits, which saves a task, or else the rest of it.

    Its first wait must be `asyncio.sleep(0)`, as any other would belong to the caller's task.
    """

    try:
        work.send(None)
    except StopIteration as done:
        result: _Out = done.value
        return result
    return _rest_of(work)


async def _rest_of(work: Coroutine[Any, Any, _Out]) -> _Out:
    @types.coroutine
    def resumed() -> Generator[Any, Any, _Out]:  # `await` refuses a coroutine that has begun.
        return (yield from work.__await__())

    return await resumed()


async def together(works: Sequence[Coroutine[Any, Any, _Out]]) -> Sequence[_Out]:
    """Return all their results. If one fails, the others are cancelled."""
    if len(works) < 2:
        return [await work for work in works]
    tasks = [asyncio.create_task(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def arriving(items: Iterable[_In]) -> AsyncIterator[_In]:
    """Yield a pipe's items. A thread reads them, so neither results nor the exit wait."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[_In] | Exception | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def send(event: tuple[_In] | Exception | None) -> None:
        room.acquire()
        with suppress(RuntimeError):  # The run has ended, and its loop is closed.
            loop.call_soon_threadsafe(queue.put_nowait, event)

    def read() -> None:
        try:
            for item in items:
                send((item,))
        except Exception as error:
            send(error)
        else:
            send(None)

    threading.Thread(target=read, daemon=True).start()
    while (event := await queue.get()) is not None:
        room.release()
        if isinstance(event, Exception):
            raise event
        yield event[0]


class _OrderedWork(Generic[_In, _Out]):
    def __init__(
        self, start: Callable[[_In], _Out | Coroutine[Any, Any, _Out]], width: int
    ) -> None:
        self.queue: deque[_Out | asyncio.Task[_Out]] = deque()
        self.failed: asyncio.Task[_Out] | None = None
        self.progress = asyncio.Event()
        self.room = asyncio.Event()
        """Set whenever the consumer has taken all that is finished and wants more."""
        self._start = start
        self._width = width
        self._running = 0

    async def read(self, items: Iterable[_In] | AsyncIterable[_In]) -> None:
        if isinstance(items, AsyncIterable):
            async for item in items:
                self._add(item)
                self.progress.set()
                if self._should_pause():
                    await self._pause()
            return
        slice_start = read_start = time.monotonic()
        for item in items:
            now = time.monotonic()
            self._add(item)
            if now - read_start > _SLICE_SECONDS and isinstance(self.queue[-1], asyncio.Task):
                # A slow source blocks the loop, so give the model as long as the source took.
                await asyncio.wait([self.queue[-1]], timeout=now - read_start)
            if now - slice_start > _SLICE_SECONDS or self._should_pause():
                await self._pause()
                slice_start = time.monotonic()
            read_start = time.monotonic()

    def take_finished(self) -> list[_Out]:
        finished: list[_Out] = []
        while self.queue:
            head = self.queue[0]
            if isinstance(head, asyncio.Task):
                if not head.done() or head.cancelled() or head.exception():
                    break
                head = head.result()
            finished.append(head)
            self.queue.popleft()
        return finished

    def _add(self, item: _In) -> None:
        result = self._start(item)
        if isinstance(result, types.CoroutineType):
            task = asyncio.create_task(result)
            task.add_done_callback(self._finish)
            self._running += 1
            self.queue.append(task)
        else:
            self.queue.append(cast(_Out, result))

    def _finish(self, task: asyncio.Task[_Out]) -> None:
        self._running -= 1
        if task.cancelled() or task.exception():
            self.failed = self.failed or task
        self.progress.set()

    def _is_full(self) -> bool:
        return self._running >= self._width or len(self.queue) >= self._width + _BACKLOG

    def _should_pause(self) -> bool:
        return self._is_full() or len(self.queue) % _SLICE_ITEMS == 0

    async def _pause(self) -> None:
        """Let the consumer take what is finished, and go on once there is room."""
        self.progress.set()
        while True:
            self.room.clear()
            await self.room.wait()
            if not self._is_full():
                return
