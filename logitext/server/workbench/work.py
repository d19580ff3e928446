"""Long work runs apart from the request that began it, so that a reload loses nothing."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from logitext.errors import LogitextError
from logitext.models.priority import low_priority
from logitext.server.guard import unforeseen

_T = TypeVar("_T")

# Stored answers come first and at once, so only the latest pace foretells the rest.
_SECONDS_OF_PACE = 20


class Work(Generic[_T]):
    """One task, at low priority, with how far it has come and how it ended."""

    def __init__(self, run: Callable[["Work[_T]"], Awaitable[_T]]) -> None:
        self.id = secrets.token_hex(8)
        self.result: _T | None = None
        self.stage, self.done, self.total = "", 0, 0
        self._failure: str | None = None
        self._stopped: str | None = None
        self.began = self._advanced = time.time()
        self._marks: deque[tuple[float, int]] = deque()
        with low_priority():
            self._task = asyncio.create_task(self._run(run))

    @property
    def is_running(self) -> bool:
        return not self._task.done()

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self._advanced = time.time()
        self._marks.append((self._advanced, self.done))
        while len(self._marks) > 1 and self._marks[1][0] <= self._advanced - _SECONDS_OF_PACE:
            self._marks.popleft()

    def report(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done < self.done:
            self._marks.clear()
        self.stage, self.total = stage, total
        self.advance(done - self.done)

    async def stop(self, cause: str) -> None:
        if self._task.cancel():
            self._stopped = cause
            await asyncio.wait([self._task])

    def record(self) -> dict[str, object]:
        now = time.time() if self.is_running else self._advanced
        return {
            "id": self.id,
            "result": self.result,
            "running": self.is_running,
            "failure": self._failure,
            "stopped": self._stopped,
            "stage": self.stage,
            "done": self.done,
            "total": self.total,
            "began": self.began,
            "seconds": now - self.began,
            "idle": now - self._advanced,
            "left": self._seconds_left(),
        }

    def _seconds_left(self) -> float | None:
        """Of this stage, once its pace is known."""
        then, done = self._marks[0] if self._marks else (self._advanced, 0)
        if self._advanced - then < _SECONDS_OF_PACE or not done < self.done < self.total:
            return None
        return (self.total - self.done) * (self._advanced - then) / (self.done - done)

    async def _run(self, run: Callable[["Work[_T]"], Awaitable[_T]]) -> None:
        try:
            self.result = await run(self)
        except Exception as error:
            self._failure = str(error if isinstance(error, LogitextError) else unforeseen(error))
        finally:
            self.advance(0)
