"""Gather concurrent requests into batches of like length, and run them off the event loop."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakSet

from logitext.errors import ModelError
from logitext.models.local.network import Stop
from logitext.models.priority import is_low_priority

Job = TypeVar("Job")
Result = TypeVar("Result")

_urgent: WeakSet[asyncio.Future[Any]] = WeakSet()
"""Unfinished jobs that are not of low priority: those of every run, as all share the cores."""


class _Waiting(NamedTuple, Generic[Job, Result]):
    job: Job
    size: int
    result: asyncio.Future[Result]


class Batcher(Generic[Job, Result]):
    """Runs `work` on batches of at most `most_tokens`, padding included, and `most_jobs`."""

    def __init__(
        self,
        work: Callable[[Sequence[Job], Stop], Sequence[Result]],
        cores: asyncio.Lock,
        *,
        most_jobs: int,
        most_tokens: int,
    ) -> None:
        self._work, self._cores = work, cores
        self._most_jobs, self._most_tokens = most_jobs, most_tokens
        self._waiting: list[_Waiting[Job, Result]] = []
        self._worker: asyncio.Task[None] | None = None
        self._stop = Stop()

    def submit(self, job: Job, size: int) -> asyncio.Future[Result]:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        if not is_low_priority.get():
            _urgent.add(result)
            result.add_done_callback(_urgent.discard)
        self._waiting.append(_Waiting(job, size, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return result

    async def close(self) -> None:
        """Interrupt the running batch, and drop the rest."""
        self._stop.terminate = True
        if self._worker is not None:
            self._worker.cancel()
            await asyncio.wait([self._worker])

    async def _drain(self) -> None:
        while self._waiting:
            await self._let_callers_catch_up()
            async with self._cores:
                waiting, self._waiting = self._waiting, []
                if urgent := [each for each in waiting if each.result in _urgent]:
                    self._waiting = [each for each in waiting if each.result not in _urgent]
                for batch in self._batches(urgent or waiting):
                    if urgent or not _urgent:
                        await self._run(batch)
                    else:
                        self._waiting += batch

    async def _let_callers_catch_up(self) -> None:
        """Callers that have just been answered need a moment to ask their next question."""
        seen = 0
        while seen < len(self._waiting):
            seen = len(self._waiting)
            await asyncio.sleep(0.002)

    def _batches(
        self, waiting: list[_Waiting[Job, Result]]
    ) -> Iterator[list[_Waiting[Job, Result]]]:
        batch: list[_Waiting[Job, Result]] = []
        for each in sorted(waiting, key=lambda each: each.size):
            full = len(batch) == self._most_jobs or (len(batch) + 1) * each.size > self._most_tokens
            if batch and full:
                yield batch
                batch = []
            if not each.result.cancelled():
                batch.append(each)
        if batch:
            yield batch

    async def _run(self, batch: list[_Waiting[Job, Result]]) -> None:
        try:
            results = await asyncio.to_thread(self._work, [each.job for each in batch], self._stop)
        except Exception as error:  # Such as running out of memory: no caller may wait forever.
            failure = ModelError(f"the local model failed: {error or type(error).__name__}")
            failure.__cause__ = error
            for each in batch:
                if not each.result.done():
                    each.result.set_exception(failure)
        else:
            for each, result in zip(batch, results, strict=True):
                if not each.result.done():
                    each.result.set_result(result)
