"""A suite that is handed over as it grows."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

from logitext.classifying.run import Run
from logitext.concurrency.synchronous import Stream
from logitext.errors import IncompleteCover, NoValue, Unsatisfiable
from logitext.logic.deadline import OutOfTime, within
from logitext.solver.candidates import Candidates
from logitext.solver.check import Query, Search, begin, seconds_left
from logitext.solver.coverage.criteria.criterion import Criterion
from logitext.solver.coverage.report import LazyCases, Report
from logitext.solver.result import Result

# Listing the targets, accounting for them and scoring the suite each get this long in any case.
_LEAST_SECONDS = 0.4


@dataclass(eq=False)
class Coverer(ABC):
    """Finds the cases of a suite, and accounts for its targets."""

    query: Query
    run: Run
    report: Report | None = field(default=None, init=False)
    """Once the search has ended."""

    @abstractmethod
    def find(self) -> AsyncGenerator[list[Result]]:
        """Each case, in a list of its own."""

    @abstractmethod
    def account(self, stopped: str | None) -> Report | None:
        """`None` until it has begun."""


@dataclass(eq=False)
class MessageCoverer(Coverer):
    """A suite of lone messages."""

    make_criterion: Callable[[Candidates], Criterion]
    own_messages: Iterable[object]
    _search: Search | None = None

    async def find(self) -> AsyncGenerator[list[Result]]:
        async with self.run as run:
            begun = await begin(self.query, run)
            if isinstance(begun, Result):
                raise (Unsatisfiable if begun.status == "unsat" else NoValue)(begun.why)
            nlsolver, candidates = begun
            try:
                with within(self._seconds_to_reason):
                    criterion = self.make_criterion(candidates)
                    has_no_target = criterion.is_met()
            except OutOfTime:
                raise NoValue("time ran out before the targets were listed") from None
            if has_no_target:
                raise Unsatisfiable(
                    f"the logic and the given values leave no `{criterion.name}` target: no output "
                    "can change; give fewer values, or use the criterion `regions`"
                )
            _ = criterion.mutation  # It reads the policy again, so it belongs within the limit.
            self._search = search = Search(run, nlsolver, criterion)
            async with aclosing(search.run(self.own_messages)) as findings:
                async for accepted in findings:
                    for witness, labels in accepted:
                        verdict, witness.verdict = witness.verdict, None
                        if not witness.seeded:
                            yield [Result("sat", run.usage, verdict, witness.texts, covers=labels)]
            self.report = self.account(search.stopped)

    def account(self, stopped: str | None) -> Report | None:
        if (search := self._search) is None:
            return None
        suite = list(search.suite)
        cases = LazyCases(search.criterion.space, suite)
        with within(self._seconds_to_reason):
            report = search.criterion.report(cases, stopped, self.run.usage)
        disputed, failing = search.nlsolver.disputed, search.nlsolver.failing
        seconds = _LEAST_SECONDS if stopped else self._seconds_to_reason
        scoring = cache(partial(search.criterion.mutation.score, suite, seconds))
        return replace(report, disputed=tuple(disputed), failing=tuple(failing), scoring=scoring)

    @property
    def _seconds_to_reason(self) -> float:
        return max(seconds_left(self.run), _LEAST_SECONDS)


class Cover(Stream[Result]):
    """Yields each case of a suite as it is found, and then holds the `report`."""

    def __init__(self, coverer: Coverer) -> None:
        self.doc, self.run, self.usage = coverer.query.doc, coverer.run, coverer.run.usage
        self._coverer = coverer
        super().__init__(coverer.find())

    def __next__(self) -> Result:
        try:
            return super().__next__()
        except StopIteration:
            self._warn_if_incomplete()
            raise

    async def __anext__(self) -> Result:
        try:
            return await super().__anext__()
        except StopAsyncIteration:
            self._warn_if_incomplete()
            raise

    def __await__(self) -> Generator[Any, None, Self]:
        """So that `acheck` can be awaited whether or not it covers."""
        yield from ()
        return self

    @property
    def report(self) -> Report:
        """What became of every target. Before the end, it is as if the cover were interrupted."""
        report = self._coverer.report or self._coverer.account("it was interrupted")
        if report is None:
            raise NoValue("there is no report until the cover has begun: iterate over it first")
        return report

    def _warn_if_incomplete(self) -> None:
        if (report := self._coverer.report) and not report.complete:
            warnings.warn(IncompleteCover(str(report)), stacklevel=3)
