"""Set a search up for `check`: for one message, or for a suite of them."""

from collections.abc import (
    AsyncGenerator,
    Callable,
    Iterable,
)
from contextlib import aclosing
from dataclasses import replace

from logitext.errors import NoValue, Unsatisfiable
from logitext.logic.conflicts import find_conflict
from logitext.logic.space import Space
from logitext.solver.coverage.author import Author
from logitext.solver.coverage.cover import Coverer, Request
from logitext.solver.coverage.criteria.criterion import Criterion
from logitext.solver.coverage.criteria.one import AnyOne
from logitext.solver.coverage.report import Cases, Report
from logitext.solver.coverage.search import Search
from logitext.solver.judging import Judge
from logitext.solver.result import Result
from logitext.solver.run import Run
from logitext.solver.values import Message, read_message


async def write_one(request: Request, run: Run) -> Result:
    begun = await _begin(request, run)
    if isinstance(begun, Result):
        return begun
    author, space = begun
    one = AnyOne(space, run.seed, required=request.given.keys() - request.doc.texts)
    search = Search(run, author, one, request.rounds)
    async for _ in search.run(()):
        pass
    if one.best:
        return Result("sat", run.usage, one.best.verdict, one.best.texts)
    cause = search.stopped or search.last_trouble or "none had the values"
    result = _undecided(run, f"no such text was found (attempts: {search.attempts:,}): {cause}")
    return replace(result, refused=bool(one.experience.refusals))


class MessageCoverer(Coverer):
    """A suite of lone messages."""

    def __init__(
        self,
        request: Request,
        run: Run,
        criterion: Callable[[Space, int], Criterion],
        own_messages: Iterable[object],
    ) -> None:
        super().__init__(request, run)
        self._make_criterion, self._own_messages = criterion, own_messages
        self._search: Search | None = None

    async def find(self) -> AsyncGenerator[Result]:
        request, run = self._request, self._run
        async with run:
            begun = await _begin(request, run)
            if isinstance(begun, Result):
                raise (Unsatisfiable if begun.status == "unsat" else NoValue)(begun.why)
            author, space = begun
            criterion = self._make_criterion(space, run.seed)
            if criterion.is_met():
                raise Unsatisfiable(
                    f"the logic and the given values leave no `{criterion.name}` target: no output "
                    "can change; give fewer values, or use the criterion `regions`"
                )
            if author.joinable:
                criterion.allow_joins(author.joinable, author.admit)
            self._search = search = Search(run, author, criterion, request.rounds)
            async with aclosing(search.run(self._own_messages)) as findings:
                async for witness, labels in findings:
                    verdict, witness.verdict = witness.verdict, None
                    if not witness.seeded:
                        yield Result("sat", run.usage, verdict, witness.texts, covers=labels)
            self.report = self.account(search.stopped)

    def account(self, stopped: str | None) -> Report | None:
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
