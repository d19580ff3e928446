"""Wait for a pipe without stopping the event loop, which has verdicts to finish meanwhile."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import TypeVar

_T = TypeVar("_T")

_READ_AHEAD = 1024


async def arriving(items: Iterable[_T]) -> AsyncIterator[_T]:
    """The items as they come, read by a thread that does not hold up the program's exit."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[_T] | Exception | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def send(event: tuple[_T] | Exception | None) -> None:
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
