"""One run's use of the embedded model: loading when first needed, metering and batching."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

from logitext.models.budget import BudgetSpent, Meter
from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.local.answering import Answerer
from logitext.models.local.batching import Batcher
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.deberta import Deberta
from logitext.models.local.judge import EntailmentJudge, LocalJudge, Read, YesOrNoJudge
from logitext.models.local.llama import Llama
from logitext.models.local.loading import architecture, load
from logitext.models.local.network import LanguageModel, Prompt, Stop
from logitext.models.local.probing import ProbingJudge
from logitext.models.local.wording import is_long
from logitext.models.local.writer import Generation, Talk, Writer, WritingTask
from logitext.models.odds import probability_of

T = TypeVar("T")

# The memory of more passages would push each other out, and they would be read again.
_LONG_MESSAGES_AT_ONCE = 2


class LocalConnection:
    def __init__(
        self, judge: Checkpoint, writers: Sequence[Checkpoint], meter: Meter, *, is_probed: bool
    ) -> None:
        """The first of `writers` that can, writes. If it is the judge too, they share weights."""
        self._judge_checkpoint, self._is_probed = judge, is_probed
        self._writer_checkpoints, self._meter = writers, meter
        self._answerer = Answerer(self._weigh)
        self._long_messages = asyncio.Semaphore(_LONG_MESSAGES_AT_ONCE)
        cores = asyncio.Lock()  # Each network uses all of them, so they take turns.
        # Larger batches of questions fall out of the processor's cache and run no faster.
        self._readings = Batcher(_read_all, cores, most_jobs=32, most_tokens=384)
        # A step of writing reads all the weights, for one text or for many; but each takes memory.
        self._drafts = Batcher(self._run_writer, cores, most_jobs=16, most_tokens=2000)
        self._replies = Batcher(self._run_chat, cores, most_jobs=16, most_tokens=8000)

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        await asyncio.shield(self._judge)
        takes_memory = self._is_probed and any(is_long(each.texts) for each in questions)
        async with self._long_messages if takes_memory else nullcontext():
            return await asyncio.gather(*map(self._answerer.answer, questions))

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        writer = await asyncio.shield(self._writer)

        async def write(number: int) -> str | Unknown:
            task = writer.task(brief, number)
            if isinstance(task, Unknown):
                return task
            return await self._draft(self._drafts, task, task.size, task.most_tokens)

        drafts = await asyncio.gather(*map(write, range(brief.count)))
        texts = [draft for draft in drafts if isinstance(draft, str)]
        return texts or drafts[0]

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> str | Unknown:
        writer = await asyncio.shield(self._writer)
        talk = writer.talk(turns, most_tokens, form)
        if isinstance(talk, Unknown):
            return talk
        return await self._draft(self._replies, talk, talk.prompt.size, most_tokens)

    async def close(self) -> None:
        self._answerer.close()
        await asyncio.gather(self._readings.close(), self._drafts.close(), self._replies.close())

    async def _weigh(self, question: Question) -> float | Unknown:
        judge = self._judge.result()
        prompts = judge.prompts(question)
        if isinstance(prompts, Unknown):
            return prompts

        async def weigh() -> tuple[float, int]:
            return probability_of(await judge.log_odds(question, prompts)), 0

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
    def _judge(self) -> asyncio.Future[LocalJudge]:
        return in_background(self._load_judge)

    def _load_judge(self) -> LocalJudge:
        network, vocabulary = load(self._judge_checkpoint)
        if isinstance(network, Deberta):
            return EntailmentJudge(network, vocabulary, self._submit)
        if isinstance(network, Llama) and self._is_probed:
            return ProbingJudge(network, vocabulary, self._submit)
        assert isinstance(network, LanguageModel)
        return YesOrNoJudge(network, vocabulary, self._submit)

    def _submit(self, read: Read[T], prompt: Prompt, size: int) -> Awaitable[T]:
        return self._readings.submit((read, prompt), size)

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


def _read_all(jobs: Sequence[tuple[Read[Any], Prompt]], stop: Stop) -> list[Any]:
    """The result of each job. Those that are read in the same way go as one batch."""
    results: dict[int, Any] = {}
    for read in dict.fromkeys(read for read, _ in jobs):
        rows = [row for row, job in enumerate(jobs) if job[0] == read]
        results |= zip(rows, read([jobs[row][1] for row in rows], stop), strict=True)
    return [results[row] for row in range(len(jobs))]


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
