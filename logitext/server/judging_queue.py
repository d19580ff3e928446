"""Bring every request's messages to one model, so that they share its connection and batches."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from weakref import WeakKeyDictionary

from logitext.classifying.evidence import find_evidence
from logitext.classifying.judging import Judge
from logitext.classifying.run import Options, Run
from logitext.classifying.values import (
    Message,
    MessageLike,
    check_given,
    check_given_to_all,
    read_message,
    unknown_variable,
)
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import together
from logitext.errors import InputError, ModelError
from logitext.language.document import Document, Value
from logitext.models.interface import Answer, Model, Question
from logitext.models.priority import BACKGROUND, low_priority, rank_for, ranked
from logitext.monitor.turns import judge_class
from logitext.server.policies import PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings
from logitext.tables.messages import read_records

_log = logging.getLogger(__name__)

_SHORTEST_QUEUE = 64
_SECONDS_BETWEEN_LOOKS = 0.05


class _RankedRun(Run):
    """Tells the embedded model to take questions about short texts first."""

    async def judge(self, model: Model, questions: Sequence[Question]) -> Sequence[Answer]:
        sizes = (sum(map(len, question.texts.values())) for question in questions)
        with ranked(rank_for(max(sizes, default=0))):
            return await super().judge(model, questions)


def given_for(doc: Document, given: Mapping[str, object]) -> dict[str, Value]:
    """Those of a request's values that are for this one of its policies."""
    return check_given(doc, {name: value for name, value in given.items() if name in doc.variables})


class JudgingQueue:
    """A run ends for good when its model fails. A server must not, so it then begins another."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self._run: Run = _RankedRun(options)
        self.model = self._run.model
        self.options: Options = {**options, "model": self.model}
        self.meter = self._run.meter
        widest = (self.model.quick or self.model).judging_width  # A policy's tuning may choose it.
        self.capacity = settings.max_queue or max(_SHORTEST_QUEUE, 2 * widest)
        self.in_hand = 0
        self.is_failing = False
        """The model has failed, and has not answered since."""
        self._timeout = settings.timeout
        self._places: dict[tuple[Model, float], asyncio.Semaphore] = {}
        """Each rank has its own, so that long messages cannot take them all."""
        self.spare_width = max(1, self.model.judging_width // 4)
        self._spare_places = asyncio.Semaphore(self.spare_width)
        self._judges: WeakKeyDictionary[PolicyVersion, Judge] = WeakKeyDictionary()
        self._users: Counter[Run] = Counter()

    async def prepare(self, versions: Iterable[PolicyVersion]) -> None:
        """Open the store and load their judges now, so that the first caller waits for neither."""
        for model in dict.fromkeys(each.judge for each in versions):
            for tier in model.tiers:
                self._run.store_for(tier.model.judge_identity())
                await self._run.judge(tier.model, [])

    async def aclose(self) -> None:
        await self._run.__aexit__()

    async def judge(
        self,
        versions: Sequence[PolicyVersion],
        rows: Sequence[MessageLike],
        given: Mapping[str, object],
        *,
        lazy: bool = True,
        evidence: bool = False,
    ) -> Sequence[Sequence[Verdict]]:
        """The rows' verdicts under each version. A question that they share is asked once."""
        for name in given:
            if not any(name in version.doc.variables for version in versions):
                raise InputError(unknown_variable(versions[0].doc, name))
        if len(rows) > self.capacity:
            raise Problem(Code.TOO_LARGE, f"send at most {self.capacity:,} messages at a time")
        if self.in_hand + len(rows) > self.capacity:
            raise Problem(Code.BUSY, "the queue is full; try again shortly")
        self.in_hand += len(rows)
        try:
            async with self._current_run() as run, asyncio.timeout(self._timeout):
                work = [self._verdicts(run, v, rows, given, lazy, evidence) for v in versions]
                return await together(work)
        except TimeoutError:
            raise Problem(Code.TIMEOUT, f"no verdict within {self._timeout:g} s") from None
        finally:
            self.in_hand -= len(rows)

    async def judge_when_idle(
        self, version: PolicyVersion, row: MessageLike, given: Mapping[str, object]
    ) -> Verdict:
        """The verdict, reached with spare capacity alone and with no place in the queue."""
        async with self._current_run() as run:
            with low_priority():
                (verdict,) = await self._verdicts(run, version, [row], given)
        return verdict

    async def _verdicts(
        self,
        run: Run,
        version: PolicyVersion,
        rows: Sequence[MessageLike],
        given: Mapping[str, object],
        lazy: bool = True,
        evidence: bool = False,
    ) -> Sequence[Verdict]:
        doc = version.doc
        if values := given_for(doc, given):
            check_given_to_all(doc, values)
        judge = self._judges.get(version)
        if judge is None or judge.run is not run:
            judge = self._judges[version] = judge_class(doc)(doc, run, version.tuning)

        async def verdict_on(row: object, message: Message) -> Verdict:
            rank, asked = rank_for(sum(map(len, message.texts.values()))), set[Model]()

            def place(model: Model) -> AbstractAsyncContextManager[object]:
                asked.add(model)
                if rank == BACKGROUND:
                    return self._when_idle()
                new = asyncio.Semaphore(model.judging_width)
                return self._places.setdefault((model, rank), new)

            whole = row if doc.memories else message
            verdict = await judge.verdict(whole, values, lazy=lazy, place=place)
            if evidence:
                await find_evidence(judge, message.texts, verdict, place)
            if verdict.known and judge.model.tiers[-1].model in asked:
                self.is_failing = False
            return verdict

        records = list(read_records(doc, rows, given=values))
        messages = [read_message(doc, each, values) for each in records]
        return await together(list(map(verdict_on, records, messages)))

    @asynccontextmanager
    async def _when_idle(self) -> AsyncIterator[None]:
        """Admit a few messages at a time, behind all others and without taking their places."""
        async with self._spare_places:
            while any(places.locked() for places in self._places.values()):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            yield

    @asynccontextmanager
    async def _current_run(self) -> AsyncIterator[Run]:
        run = self._run
        self._users[run] += 1
        try:
            yield run
        except ModelError:
            if run is self._run:
                self._begin_again()
            raise
        finally:
            self._users[run] -= 1
            if run is not self._run and not self._users[run]:
                del self._users[run]
                await run.__aexit__()

    def _begin_again(self) -> None:
        if not self.is_failing:
            # Not its words: a provider's error can quote the text that it was sent.
            _log.error("the model failed; the replies with status 503 say why")
        self.is_failing = True
        self._run = _RankedRun(self.options)
        self._run.meter, self._run.usage = self.meter, self.meter.usage  # one budget for its life
        self._places = {}
