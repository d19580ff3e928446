"""One run's use of the embedded model: loading when first needed, metering and batching."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import TypeVar

from logitext.models.budget import BudgetSpent, Meter
from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.local.answering import Answerer
from logitext.models.local.batching import Batcher
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.judge import LocalJudge
from logitext.models.local.loading import architecture, load
from logitext.models.local.network import LanguageModel, Prompt, Stop
from logitext.models.local.writer import Generation, Talk, Writer, WritingTask
from logitext.models.odds import combined

T = TypeVar("T")


class _Judge:
    """A checkpoint that judges, loaded when it is first needed."""

    def __init__(self, checkpoint: Checkpoint, cores: asyncio.Lock) -> None:
        self._checkpoint = checkpoint
        # Larger batches of questions fall out of the processor's cache and run no faster.
        self.batcher = Batcher(self._run, cores, most_jobs=32, most_tokens=384)

    @cached_property
    def loaded(self) -> asyncio.Future[LocalJudge]:
        return in_background(lambda: LocalJudge.of(load(self._checkpoint)))

    def _run(self, prompts: Sequence[Prompt], stop: Stop) -> list[float]:
        return self.loaded.result().probabilities(prompts, stop)


class LocalConnection:
    def __init__(
        self, judges: Sequence[Checkpoint], writers: Sequence[Checkpoint], meter: Meter
    ) -> None:
        """A probe is followed by an entailment judge. The first of `writers` that can, writes."""
        self._writer_checkpoints, self._meter = writers, meter
        self._answerer = Answerer(self._weigh)
        cores = asyncio.Lock()  # Each network uses all of them, so they take turns.
        self._judges = [_Judge(each, cores) for each in judges]
        # A step of writing reads all the weights, for one text or for many; but each takes memory.
        self._drafts = Batcher(self._run_writer, cores, most_jobs=16, most_tokens=8000)
        self._replies = Batcher(self._run_chat, cores, most_jobs=16, most_tokens=8000)

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        await asyncio.shield(self._judges[0].loaded)
        return await asyncio.gather(*map(self._answerer.answer, questions))

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        writer = await asyncio.shield(self._writer)

        async def write(number: int) -> str | Unknown:
            task = writer.task(brief, number)
            if isinstance(task, Unknown):
                return task
            return await self._draft(self._drafts, task, task.prompt.size, task.most_tokens)

        drafts = await asyncio.gather(*map(write, range(brief.count)))
        texts = [draft for draft in drafts if isinstance(draft, str)]
        return texts or drafts[0]

    async def chat(self, turns: Sequence[str], most_tokens: int) -> str | Unknown:
        writer = await asyncio.shield(self._writer)
        talk = writer.talk(turns, most_tokens)
        if isinstance(talk, Unknown):
            return talk
        return await self._draft(self._replies, talk, talk.prompt.size, most_tokens)

    async def close(self) -> None:
        self._answerer.close()
        batchers = (judge.batcher.close() for judge in self._judges)
        await asyncio.gather(*batchers, self._drafts.close(), self._replies.close())

    async def _weigh(self, question: Question) -> float | Unknown:
        first = await self._weigh_by(self._judges[0], question)
        judge = self._judges[0].loaded.result()
        if isinstance(first, Unknown) or not judge.needs_entailment(question, first):
            return first
        second = await self._weigh_by(self._judges[1], question)
        if isinstance(second, Unknown):
            return first if second.unreadable else second
        return combined(second, earlier=first, weight=0.5)

    async def _weigh_by(self, reader: _Judge, question: Question) -> float | Unknown:
        judge = await asyncio.shield(reader.loaded)
        prompts = judge.prompts(question)
        if isinstance(prompts, Unknown):
            return prompts

        async def weigh() -> tuple[float, int]:
            passages = [reader.batcher.submit(prompt, judge.cost(prompt)) for prompt in prompts]
            return judge.combine(await asyncio.gather(*passages)), 0

        return await self._request(weigh, sum(prompt.size for prompt in prompts), room=0)

    async def _request(
        self, work: Callable[[], Awaitable[tuple[T, int]]], size: int, room: int
    ) -> T | Unknown:
        """Meter work that reads `size` tokens. It returns how many it wrote, at most `room`."""
        try:
            await self._meter.admit(size + room)
        except BudgetSpent as spent:
            return Unknown(str(spent))
        used = None
        try:
            result, written = await work()
            used = (size, written)
        finally:
            self._meter.settle(size + room, used)
        return result

    async def _draft(
        self, batcher: Batcher[T, Generation], job: T, size: int, room: int
    ) -> str | Unknown:
        return await self._request(lambda: batcher.submit(job, size + room), size, room)

    @cached_property
    def _writer(self) -> asyncio.Future[Writer]:
        return in_background(self._load_writer)

    def _load_writer(self) -> Writer:
        *preferred, fallback = self._writer_checkpoints
        able = (each for each in preferred if issubclass(architecture(each), LanguageModel))
        network, vocabulary = load(next(able, fallback))
        assert isinstance(network, LanguageModel)
        return Writer(network, vocabulary)

    def _run_chat(self, talks: Sequence[Talk], stop: Stop) -> list[Generation]:
        return self._writer.result().chat(talks, stop)

    def _run_writer(self, tasks: Sequence[WritingTask], stop: Stop) -> list[Generation]:
        return self._writer.result().write(tasks, stop)


def in_background(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run `work` on a daemon thread: a pool's thread would hold up Ctrl-C for a whole download."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="logitext-loading", daemon=True).start()
    return asyncio.wrap_future(future)
