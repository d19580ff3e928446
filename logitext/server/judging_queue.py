"""Bring every request's messages to one model, so that they share its connection and batches."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from weakref import WeakKeyDictionary

from logitext.classifying.classify import MessageLike, check_given_to_all
from logitext.classifying.judging import Judge
from logitext.classifying.run import Options, Run
from logitext.classifying.values import Message, check_given, read_message
from logitext.classifying.verdict import Verdict
from logitext.errors import ModelError
from logitext.models.interface import Model
from logitext.models.priority import BACKGROUND, current_rank
from logitext.server.policies import PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings

_log = logging.getLogger(__name__)

_SHORTEST_QUEUE = 64
_SECONDS_BETWEEN_LOOKS = 0.05


class JudgingQueue:
    """A run ends for good when its model fails. A server must not, so it then begins another."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self._run = Run(options)
        self.model = self._run.model
        self.options: Options = {**options, "model": self.model}
        self.meter = self._run.meter
        widest = (self.model.quick or self.model).judging_width  # A policy's tuning may choose it.
        self.capacity = settings.max_queue or max(_SHORTEST_QUEUE, 2 * widest)
        self.in_hand = 0
        self.is_failing = False
        """The model has failed, and has not answered since."""
        self._timeout = settings.timeout
        self._spare_place = asyncio.Lock()
        self._judges: WeakKeyDictionary[PolicyVersion, Judge] = WeakKeyDictionary()
        self._users: Counter[Run] = Counter()

    async def prepare(self, versions: Iterable[PolicyVersion]) -> None:
        """Open the store and load their judges now, so that the first caller waits for neither."""
        for model in dict.fromkeys(each.tuning.judge_within(self.model) for each in versions):
            for tier in model.tiers:
                self._run.store_for(tier.model.judge_identity())
                await self._run.judge(tier.model, [])

    async def aclose(self) -> None:
        await self._run.__aexit__()

    async def judge(
        self,
        version: PolicyVersion,
        rows: Sequence[MessageLike],
        given: Mapping[str, object] | None = None,
        *,
        lazy: bool = True,
    ) -> list[Verdict]:
        doc = version.doc
        if values := check_given(doc, given):
            check_given_to_all(doc, values)
        async with self._admitted(len(rows)) as run:
            if version not in self._judges:
                self._judges[version] = Judge(doc, run, version.tuning)
            judge = self._judges[version]
            messages = [read_message(doc, row, values) for row in rows]
            try:
                async with asyncio.timeout(self._timeout), asyncio.TaskGroup() as group:
                    verdicts = [group.create_task(self._finish(judge, m, lazy)) for m in messages]
            except TimeoutError:
                raise Problem(Code.TIMEOUT, f"no verdict within {self._timeout:g} s") from None
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
        return [verdict.result() for verdict in verdicts]

    async def _finish(self, judge: Judge, message: Message, lazy: bool) -> Verdict:
        asked = set()

        def place(model: Model) -> AbstractAsyncContextManager[object]:
            asked.add(model)
            places = judge.run.places(model)
            return self._when_idle(places) if current_rank.get() == BACKGROUND else places

        verdict = await judge.verdict(message, lazy=lazy, place=place)
        if verdict.known and judge.model.tiers[-1].model in asked:
            self.is_failing = False
        return verdict

    @asynccontextmanager
    async def _when_idle(self, places: asyncio.Semaphore) -> AsyncIterator[None]:
        """Admit one message at a time, behind all others, and without taking a place of theirs."""
        async with self._spare_place:
            while places.locked():
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            yield

    @asynccontextmanager
    async def _admitted(self, messages: int) -> AsyncIterator[Run]:
        if messages > self.capacity:
            raise Problem(Code.TOO_LARGE, f"send at most {self.capacity:,} messages at a time")
        if self.in_hand + messages > self.capacity:
            raise Problem(Code.BUSY, "the queue is full; try again shortly")
        run = self._run
        self.in_hand += messages
        self._users[run] += 1
        try:
            yield run
        except ModelError:
            if run is self._run:
                self._begin_again()
            raise
        finally:
            self.in_hand -= messages
            self._users[run] -= 1
            if run is not self._run and not self._users[run]:
                del self._users[run]
                await run.__aexit__()

    def _begin_again(self) -> None:
        if not self.is_failing:
            # Not its words: a provider's error can quote the text that it was sent.
            _log.error("the model failed; the replies with status 503 say why")
        self.is_failing = True
        self._run = Run(self.options)
        self._run.meter, self._run.usage = self.meter, self.meter.usage  # one budget for its life
        self._judges.clear()
