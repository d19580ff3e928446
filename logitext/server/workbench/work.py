"""Long work runs apart from the request that began it, so that a reload loses nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from logitext.errors import LogitextError
from logitext.models.priority import low_priority
from logitext.server.guard import unforeseen

_T = TypeVar("_T")


class Work(Generic[_T]):
    """One task, at low priority, with how far it has come and how it ended."""

    def __init__(self, run: Callable[["Work[_T]"], Awaitable[_T]]) -> None:
        self.result: _T | None = None
        self.stage, self.done, self.total = "", 0, 0
        self._failure: str | None = None
        self._stopped: str | None = None
        self._began = self._advanced = time.time()
        with low_priority():
            self._task = asyncio.create_task(self._run(run))

    @property
    def is_running(self) -> bool:
        return not self._task.done()

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self._advanced = time.time()

    def report(self, stage: str, done: int, total: int) -> None:
        self.stage, self.total = stage, total
        self.advance(done - self.done)

    async def stop(self, cause: str) -> None:
        if self._task.cancel():
            self._stopped = cause
            await asyncio.wait([self._task])

    def record(self) -> dict[str, object]:
        now = time.time() if self.is_running else self._advanced
        return {
            "running": self.is_running,
            "failure": self._failure,
            "stopped": self._stopped,
            "stage": self.stage,
            "done": self.done,
            "total": self.total,
            "began": self._began,
            "seconds": now - self._began,
            "idle": now - self._advanced,
        }

    async def _run(self, run: Callable[["Work[_T]"], Awaitable[_T]]) -> None:
        try:
            self.result = await run(self)
        except Exception as error:
            self._failure = str(error if isinstance(error, LogitextError) else unforeseen(error))
        finally:
            self.advance(0)
