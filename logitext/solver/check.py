"""Find assignments that satisfy both a document's logic and its NLTCs: Figure 4a of the paper.

`Search.run` is the loop. Z3 draws a candidate, NLSolver looks for texts that have its values, and
the texts are yielded or the candidate is blocked. Failing to write a text proves nothing, so where
the paper returns UNSAT the search just ends. Only the logic gives unsat, before the search begins.

A *candidate* is the paper's π_Z. A *witness* is a judged text with the values that it really has.
The *criterion* says which witnesses are wanted: one for `check`, and many for a cover.
"""

import math
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial

from logitext.classifying.evidence import find_evidence
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.concurrency.pipeline import together
from logitext.language.document import Document, Value
from logitext.logic.deadline import OutOfTime, within
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.confirmation import Confirmer
from logitext.solver.coverage.criteria.criterion import Criterion, Found
from logitext.solver.coverage.criteria.one import OneText
from logitext.solver.given import judge_all, judge_given, undecided
from logitext.solver.nlsolver import NLSolver, Round
from logitext.solver.result import Result
from logitext.solver.witnesses import Witness

DEFAULT_ROUNDS = 5
# The budget of a run that sets no limit of its own. A remote model's texts cost money.
DEFAULT_SECONDS = 600
DEFAULT_TEXTS = 5_000
DEFAULT_REMOTE_TEXTS = 500
# Such a run also ends after this many texts in a row that covered nothing, once only suspect
# targets are left or the writer has stopped producing.
_FRUITLESS_TEXTS = 128
MOST_TEXTS_A_REQUEST = 4
_FIRST_BATCH = 2


@dataclass(frozen=True, slots=True)
class Query:
    """The paper's document D and partial assignment π_D, and how texts are to be written."""

    doc: Document
    given: Mapping[str, Value]
    rounds: int = DEFAULT_ROUNDS
    style: str = ""
    examples: Sequence[str] = ()
    is_for_a_suite: bool = False
    """Its texts become tests, so an independent judge confirms them by default."""


async def check(query: Query, run: Run, *, evidence: bool = False) -> Result:
    """One full assignment that extends the given one, or the reason that there is none."""
    async with run:
        if all(name in query.given for name in query.doc.texts):
            result = await judge_all(query.doc, query.given, run)
        else:
            result = await write_one(query, run)
        if evidence and result.verdict:
            await find_evidence(Judge(query.doc, run), result.texts, result.verdict)
        return result


async def write_one(query: Query, run: Run) -> Result:
    """Search until the unbound texts have the given values."""
    begun = await begin(query, run)
    if isinstance(begun, Result):
        return begun
    nlsolver, candidates = begun
    one = OneText(candidates, required=query.given.keys() - query.doc.texts)
    search = Search(run, nlsolver, one)
    async for _ in search.run():
        pass
    if one.best:
        return Result("sat", run.usage, one.best.verdict, one.best.texts)
    missed = "the judges disagreed" if nlsolver.disputed else "each was judged to have other values"
    cause = search.stopped or search.last_failure or missed
    why = f"found no text with these values ({nlsolver.attempts:,} tried): {cause}"
    return replace(undecided(run, why), refused=bool(candidates.refusals))


async def begin(query: Query, run: Run) -> tuple[NLSolver, Candidates] | Result:
    """The two solvers, or a `Result` if the given values leave nothing to search for."""
    second = run.confirmer_for(query.doc, by_default=query.is_for_a_suite)
    given = await judge_given(query.doc, query.given, run)
    if isinstance(given, Result):
        return given
    judge, space, message = given
    required = query.given.keys() - query.doc.texts
    confirmer = Confirmer(space, run, second, required) if second else None
    nlsolver = NLSolver(judge, confirmer, space, message, query.style, query.examples)
    verbatim = run.writer.verbatim
    return nlsolver, Candidates(space, nlsolver.cache, query.rounds, run.seed, verbatim=verbatim)


def seconds_left(run: Run) -> float:
    limit = math.inf if run.is_limited else DEFAULT_SECONDS
    return (limit if run.timeout is None else run.timeout) - run.elapsed


class Search:
    """Looks for texts until the criterion is met, a limit is reached or no candidate is left."""

    def __init__(self, run: Run, nlsolver: NLSolver, criterion: Criterion) -> None:
        self._run, self.nlsolver, self.criterion = run, nlsolver, criterion
        self.suite: list[Witness] = []
        self.stopped: str | None = None
        """The limit or the failure that ended the search early."""
        self.last_failure: str | None = None
        """Why the latest round that lost a text lost it."""
        self._fruitless = self._textless = 0

    async def run(self, own_messages: Iterable[object] = ()) -> AsyncGenerator[list[Found]]:
        """Yield the witnesses that targets need. The line numbers are those of Figure 4a.

        Candidates are solved in batches and their rounds are read in order, so the timing of a
        model's replies changes nothing.
        """
        nlsolver, criterion, candidates = self.nlsolver, self.criterion, self.criterion.candidates
        async with aclosing(self._reuse(own_messages)) as reused:
            async for accepted in reused:
                yield accepted

        for _ in candidates.stages(self.suite):  # Each stage lifts some of the blocks.
            self._fruitless = 0
            while not self._is_over():  # line 1: while true
                try:
                    with within(seconds_left(self._run)):
                        batch = candidates.draw(criterion.order, self._width)  # line 2: Z3 proposes
                except OutOfTime:
                    continue
                if not batch:  # line 3: none is left
                    break
                solving = [nlsolver.solve(each, self._texts_for(each, batch)) for each in batch]
                rounds = await together(solving)  # lines 4, 5 and 7: NLSolver
                async for round_ in self._confirmed(rounds):
                    accepted = self._accept(round_)
                    if not round_.witnesses and self._run.stopped:
                        continue  # A round that a limit cut short says nothing of its candidate.
                    if not round_.hit:
                        candidates.block(round_.candidate, round_.best)  # lines 6 and 8
                    self._review(round_, gained=bool(accepted))
                    yield accepted  # line 9: the new witnesses, if any

    @property
    def _width(self) -> int:
        """A full batch can take a minute on a CPU, which is too long to wait for a first case."""
        writer = self._run.writer
        is_quick = writer.remote or writer.verbatim or self.suite
        growing = max(_FIRST_BATCH, self.nlsolver.attempts)
        return writer.writing_width if is_quick else min(growing, writer.writing_width)

    async def _reuse(self, own_messages: Iterable[object]) -> AsyncGenerator[list[Found]]:
        """Before anything is written: the user's messages, and then the texts of earlier runs."""
        async with aclosing(self.nlsolver.verify_own(own_messages)) as batches:
            async for own in batches:
                agreed = [each for each in own if not self.nlsolver.fails_its_label(each)]
                async for round_ in self._confirmed(agreed):
                    yield self._accept(round_)
        while not self._is_over() and (stored := await self.nlsolver.verify_stored()):
            async for round_ in self._confirmed(stored):
                accepted = self._accept(round_)
                if round_.witnesses and not round_.hit:  # It blocks now what it blocked then.
                    self.criterion.candidates.block(round_.candidate, round_.best)
                if target := round_.candidate.target:
                    self.criterion.recall(target)
                yield accepted

    async def _confirmed(self, rounds: Sequence[Round]) -> AsyncGenerator[Round]:
        """One by one, so that no text is confirmed which the one before has made needless."""
        criterion, confirmer = self.criterion, self.nlsolver.confirmer
        confirm = partial(
            self.nlsolver.confirm, is_useful=criterion.has_use_for, shown=criterion.shown_by
        )
        if confirmer and confirmer.model.remote:  # Waiting for each reply in turn would cost more.
            rounds = await together([confirm(each) for each in rounds])
            confirmer = None
        for round_ in rounds:
            yield await confirm(round_) if confirmer else round_

    def _accept(self, round_: Round) -> list[Found]:
        """Count each text for the values that it really has, whatever it was written for."""
        if round_.failure:
            self.last_failure = round_.failure.cause
        accepted: list[Found] = []
        for witness in round_.witnesses:
            if not witness.disputed:
                accepted += self.criterion.credit(witness)
            if self.nlsolver.cache.add(witness):
                self.criterion.candidates.clear_blame(witness)
        self.nlsolver.remember(round_)
        for witness, _ in accepted:
            self.suite.append(witness)
            witness.number = len(self.suite)
        return accepted

    def _review(self, round_: Round, *, gained: bool) -> None:
        self._fruitless = 0 if gained else self._fruitless + round_.size
        self._textless = 0 if round_.witnesses else self._textless + round_.size
        self.criterion.review(round_, gained=gained)

    def _texts_for(self, candidate: Candidate, batch: Sequence[Candidate]) -> int:
        """More than one if the candidate has proved hard, or if the writer has room to spare."""
        writer, tries = self._run.writer, self.criterion.candidates.tries
        spares_pay = tries and (writer.remote or self.criterion.uses_spare_texts)
        count = min(MOST_TEXTS_A_REQUEST, writer.writing_width // len(batch) if spares_pay else 1)
        return max(count, 2 if writer.remote and tries[candidate.cube] else 1)

    def _is_over(self) -> bool:
        run = self._run
        with suppress(OutOfTime), within(seconds_left(run)):
            if self.criterion.is_met():
                return True
        self.stopped = run.stopped
        if not self.stopped and not run.is_limited:
            confirmer = self.nlsolver.confirmer
            models = [run.writer, run.model, *([confirmer.model] if confirmer else [])]
            most = DEFAULT_REMOTE_TEXTS if any(each.remote for each in models) else DEFAULT_TEXTS
            if self.nlsolver.attempts >= most:
                self.stopped = f"the default budget of {most:,} texts is spent"
            elif run.elapsed >= DEFAULT_SECONDS:
                self.stopped = f"the default budget of {DEFAULT_SECONDS} seconds is spent"
            elif self._textless >= _FRUITLESS_TEXTS:
                self.stopped = f"the writer kept giving no usable text: {self.last_failure}"
            elif self._fruitless >= _FRUITLESS_TEXTS and self.criterion.candidates.is_last_stage:
                return True
        return self.stopped is not None
