"""Set a search up for `check`: for one message, or for a suite that is handed over as it grows."""

import warnings
from abc import abstractmethod
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Self

from logitext.errors import IncompleteCover, NoValue, Unsatisfiable
from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.solver.blocking import iterate
from logitext.solver.coverage.author import Author, Voice
from logitext.solver.coverage.criteria.criterion import Criterion
from logitext.solver.coverage.criteria.one import AnyOne
from logitext.solver.coverage.report import Cases, Report
from logitext.solver.coverage.search import Search
from logitext.solver.coverage.space import Space
from logitext.solver.judging import Judge
from logitext.solver.result import Result
from logitext.solver.run import Run
from logitext.solver.values import Message, read_message


@dataclass(frozen=True, slots=True)
class Request:
    doc: Document
    given: Mapping[str, Value]
    rounds: int
    voice: Voice


async def write_one(request: Request, run: Run) -> Result:
    begun = await _begin(request, run)
    if isinstance(begun, Result):
        return begun
    search = Search(run, begun[0], AnyOne(begun[1], run.seed), request.rounds)
    async with aclosing(search.run(())) as findings:
        async for witness, _ in findings:
            return Result("sat", run.usage, witness.verdict, witness.texts)
    cause = search.stopped or search.last_trouble or "none had the values"
    return _undecided(run, f"no such text was found in {search.attempts:,} attempts: {cause}")


class Cover(Iterator[Result], AsyncIterator[Result]):
    """Yields each case of a suite as it is found, and then holds the `report`."""

    def __init__(self, doc: Document, run: Run, results: AsyncGenerator[Result]) -> None:
        self.doc = doc
        self.usage = run.usage
        self._report: Report | None = None
        self._results = results
        self._blocking = iterate(results)

    def __next__(self) -> Result:
        try:
            return next(self._blocking)
        except StopIteration:
            self._warn_if_incomplete()
            raise

    async def __anext__(self) -> Result:
        try:
            return await anext(self._results)
        except StopAsyncIteration:
            self._warn_if_incomplete()
            raise

    def __await__(self) -> Generator[Any, None, Self]:
        """So that `acheck` can be awaited whether or not it covers."""
        yield from ()
        return self

    def close(self) -> None:
        """Stop early. The report then tells how far it got."""
        self._blocking.close()

    async def aclose(self) -> None:
        await self._results.aclose()

    @property
    def report(self) -> Report:
        """The account of every target; while the cover runs, as things stand."""
        report = self._report or self._account("it was not run to its end")
        if report is None:
            raise NoValue("there is no report until the cover has begun: iterate over it first")
        return report

    @abstractmethod
    def _account(self, stopped: str | None) -> Report | None:
        """`None` until it has begun."""

    def _warn_if_incomplete(self) -> None:
        if self._report and not self._report.complete:
            warnings.warn(IncompleteCover(str(self._report)), stacklevel=3)


class MessageCover(Cover):
    """A suite of lone messages."""

    def __init__(
        self,
        request: Request,
        run: Run,
        criterion: Callable[[Space, int], Criterion],
        own_messages: Iterable[object],
    ) -> None:
        self._search: Search | None = None
        super().__init__(request.doc, run, self._find(request, run, criterion, own_messages))

    async def _find(
        self,
        request: Request,
        run: Run,
        make_criterion: Callable[[Space, int], Criterion],
        own_messages: Iterable[object],
    ) -> AsyncGenerator[Result]:
        async with run:
            begun = await _begin(request, run)
            if isinstance(begun, Result):
                raise (Unsatisfiable if begun.status == "unsat" else NoValue)(begun.why)
            author, space = begun
            criterion = make_criterion(space, run.seed)
            if criterion.is_met():
                raise Unsatisfiable(
                    f"the logic and the given values leave no `{criterion.name}` target: no output "
                    "can change; give fewer values, or use the criterion `regions`"
                )
            self._search = search = Search(run, author, criterion, request.rounds)
            async with aclosing(search.run(own_messages)) as findings:
                async for witness, labels in findings:
                    verdict, witness.verdict = witness.verdict, None
                    if not witness.seeded:
                        yield Result("sat", run.usage, verdict, witness.texts, covers=labels)
            self._report = self._account(search.stopped)

    def _account(self, stopped: str | None) -> Report | None:
        if (search := self._search) is None:
            return None
        criterion = search.criterion
        account = criterion.account(cut_short=stopped is not None)
        counts = account.counts
        return Report(
            criterion.name,
            covered=counts["covered"],
            impossible=counts["impossible"],
            suspect=counts["suspect"],
            refused=counts["refused"],
            failed=counts["failed"],
            not_reached=counts["not reached"],
            seeded=account.seeded,
            targets=account.targets,
            cases=Cases(criterion.space, list(search.suite)),
            suspicions=[criterion.suspicion(cube) for cube in account.suspects],
            stopped=stopped,
            usage=self.usage,
        )


async def _begin(request: Request, run: Run) -> tuple[Author, Space] | Result:
    """Judge the given texts. A `Result` says why there is then nothing to search for."""
    doc, given = request.doc, request.given
    required = {name: value for name, value in given.items() if name not in doc.texts}
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    judge = Judge(doc, run)
    message = read_message(doc, {n: v for n, v in given.items() if n not in doc.leaves}, {})
    verdict = await judge.in_full(message)
    fixed = {name: value for name, value in verdict.atoms.items() if value is not None}
    judged = {name: value for name, value in fixed.items() if name in doc.leaves}
    if judged and (conflict := find_conflict(doc, required, judged)):
        return Result("unsat", run.usage, verdict, conflict=conflict)
    for name, cause in verdict.unknown.items():
        leaf = doc.leaves.get(name)
        if leaf and not leaf.conditions and all(text in given for text in leaf.texts):
            return _undecided(run, f"`{name}` is unknown: {cause}")
    for name in given.keys() & message.faults.keys():
        return _undecided(run, message.faults[name])

    space = Space(doc, required, fixed)
    settled = Message(message.texts, {**message.values, **verdict.repaired})
    return Author(judge, space, settled, request.voice), space


def _undecided(run: Run, cause: str) -> Result:
    return Result("timeout" if run.timed_out else "unknown", run.usage, cause=cause)
