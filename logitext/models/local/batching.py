"""Gather concurrent requests into batches of like length, and run them off the event loop.

Jobs run in the order of their ranks. A running batch is interrupted when work of an earlier rank
arrives, and is run again afterwards, so `work` must be safe to repeat.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from logitext.errors import ModelError
from logitext.models.local.network import Stop
from logitext.models.priority import BACKGROUND, current_rank, is_outranked, mark_busy

Job = TypeVar("Job")
Result = TypeVar("Result")

# Short messages must not starve a long one. Its job runs regardless once it has waited this many
# times as long as it will take, so that it has the same share on a fast machine and a slow one.
_PATIENCE = 6
_LEAST_WAIT_SECONDS = 1
# An interruption loses the batch's work so far, so a slow batch might otherwise never end.
_MOST_INTERRUPTIONS = 3
_TICK_SECONDS = 0.002


@dataclass(eq=False, slots=True)
class _Waiting(Generic[Job, Result]):
    job: Job
    size: int
    rank: float
    result: asyncio.Future[Result]
    interruptions: int = 0


_Batch = list[_Waiting[Job, Result]]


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
        self._waiting: _Batch[Job, Result] = []
        """Oldest first. A job stays until it has a result or its caller has gone."""
        self._served: dict[float, float] = {}
        """For each rank that has jobs, when it last had a batch, or else began to wait."""
        self._seconds_a_token = 0.1
        """As the latest batch ran. It starts as that of a slow machine."""
        self._worker: asyncio.Task[None] | None = None
        self._stop = Stop()

    def submit(self, job: Job, size: int) -> asyncio.Future[Result]:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        mark_busy(rank := current_rank.get())
        self._waiting.append(_Waiting(job, size, rank, result))
        self._served.setdefault(rank, time.monotonic())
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
                self._drop_finished()
                if overdue := self._overdue():
                    await self._run([overdue], gives_way=False)
                elif self._served:
                    await self._run_all(min(self._served))
            self._drop_finished()

    async def _let_callers_catch_up(self) -> None:
        """Callers that have just been answered need a moment to ask their next question."""
        seen = 0
        while seen < len(self._waiting):
            seen = len(self._waiting)
            await asyncio.sleep(_TICK_SECONDS)

    def _drop_finished(self) -> None:
        self._waiting = [each for each in self._waiting if not each.result.done()]
        self._served = {each.rank: self._served[each.rank] for each in self._waiting}

    def _overdue(self) -> _Waiting[Job, Result] | None:
        """The oldest job of a rank that has given way for too long, if there is one."""
        for rank, served in self._served.items():
            if rank != BACKGROUND and self._must_give_way(rank):
                oldest = next(each for each in self._waiting if each.rank == rank)
                longest = max(_LEAST_WAIT_SECONDS, _PATIENCE * oldest.size * self._seconds_a_token)
                if time.monotonic() - served > longest:
                    return oldest
        return None

    def _must_give_way(self, rank: float) -> bool:
        return min(self._served) < rank or is_outranked(rank)

    async def _run_all(self, rank: float) -> None:
        """Run the jobs of this rank that are waiting now, until it is another rank's turn."""
        for batch in self._batches([each for each in self._waiting if each.rank == rank]):
            if self._must_give_way(rank):
                return
            most = max(each.interruptions for each in batch)
            await self._run(batch, gives_way=most < _MOST_INTERRUPTIONS)
            if self._overdue():
                return

    def _batches(self, waiting: _Batch[Job, Result]) -> Iterator[_Batch[Job, Result]]:
        batch: _Batch[Job, Result] = []
        for each in sorted(waiting, key=lambda each: each.size):
            full = len(batch) == self._most_jobs or (len(batch) + 1) * each.size > self._most_tokens
            if batch and full:
                yield batch
                batch = []
            if not each.result.cancelled():
                batch.append(each)
        if batch:
            yield batch

    async def _run(self, batch: _Batch[Job, Result], *, gives_way: bool) -> None:
        """Give each job its result, unless the batch is interrupted."""
        rank, stop, began = batch[0].rank, Stop(), time.monotonic()
        self._stop = stop
        work = asyncio.create_task(asyncio.to_thread(self._work, [e.job for e in batch], stop))
        try:
            while not work.done():
                await asyncio.wait([work], timeout=2 * _TICK_SECONDS)
                mark_busy(rank)
                is_abandoned = all(each.result.cancelled() for each in batch)
                if is_abandoned or (gives_way and self._must_give_way(rank)):
                    stop.terminate = True
        finally:
            work.cancel()
        error = work.exception()
        if error and stop.terminate:
            for each in batch:
                each.interruptions += 1
            return
        self._served[rank] = ended = time.monotonic()
        self._seconds_a_token = (ended - began) / max(1, len(batch) * batch[-1].size)
        for place, each in enumerate(batch):
            if each.result.done():
                continue
            if error:  # Such as running out of memory: no caller may wait forever.
                failure = ModelError(f"the local model failed: {error or type(error).__name__}")
                failure.__cause__ = error
                each.result.set_exception(failure)
            else:
                each.result.set_result(work.result()[place])
