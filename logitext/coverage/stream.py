"""`Cover`: run the search for a criterion, and hand over each case of the suite as it is found."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from logitext.classifying.run import Run
from logitext.concurrency.synchronous import Stream
from logitext.coverage.criteria import CoverageCriterion
from logitext.coverage.report import LazyCases, Report
from logitext.errors import IncompleteCover, NoValue, Unsatisfiable
from logitext.logic.deadline import OutOfTime, within
from logitext.solver.candidates import Candidates
from logitext.solver.check import Query, Search, begin, seconds_left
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
        """Yield each case, in a list of its own."""

    @abstractmethod
    def account(self, stopped: str | None) -> Report | None:
        """Return the report as things stand, or `None` if the search has not begun."""


@dataclass(eq=False)
class MessageCoverer(Coverer):
    """A suite of lone messages."""

    make_criterion: Callable[[Candidates], CoverageCriterion]
    own_messages: Iterable[object]
    _begun: tuple[Search, CoverageCriterion] | None = None

    async def find(self) -> AsyncGenerator[list[Result]]:
        async with self.run as run:
            search = await begin(self.query, run)
            if isinstance(search, Result):
                raise (Unsatisfiable if search.status == "unsat" else NoValue)(search.why)
            try:
                with within(self._seconds_to_reason):
                    criterion = self.make_criterion(search.candidates)
                    has_no_target = criterion.is_met()
            except OutOfTime:
                raise NoValue("time ran out before the targets were listed") from None
            if has_no_target:
                raise Unsatisfiable(
                    f"the logic and the given values leave no `{criterion.name}` target: no output "
                    "can change; give fewer values, or use the criterion `regions`"
                )
            self._begun = search, criterion
            async with aclosing(search.run(criterion, self.own_messages)) as findings:
                async for accepted in findings:
                    for witness, labels in accepted:
                        found = Result("sat", run.usage, witness.verdict, witness.texts)
                        witness.verdict = None
                        if not witness.seeded:
                            yield [replace(found, covers=labels, disputed=(*witness.objections,))]
            self.report = self.account(search.stopped)

    def account(self, stopped: str | None) -> Report | None:
        if self._begun is None:
            return None
        search, criterion = self._begun
        suite = list(search.suite)
        with within(self._seconds_to_reason):
            report = criterion.report(LazyCases(criterion.space, suite), stopped, self.run.usage)
        disputed, failing = tuple(search.disputed), tuple(search.nlsolver.failing)
        seconds = _LEAST_SECONDS if stopped else self._seconds_to_reason
        scoring = cache(lambda: criterion.mutation.score(suite, seconds))
        return replace(report, disputed=disputed, failing=failing, scoring=scoring)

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
