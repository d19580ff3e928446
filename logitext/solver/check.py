"""Find assignments that satisfy both a document's logic and its NLTCs: Figure 4a of the paper.

`Search.run` is the loop. Z3 draws a candidate, NLSolver looks for texts that have its values, and
the texts are yielded or the candidate is blocked. Failing to write a text proves nothing, so where
the paper returns UNSAT the search just ends. Only the logic gives unsat, before the search begins.

A *candidate* is the paper's π_Z. A *witness* is a judged text with the values that it really has.
The *criterion* says which witnesses are wanted: one for `check`, and many for a cover.
"""

import math
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from itertools import islice

from logitext.classifying.evidence import find_evidence
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.concurrency.pipeline import together
from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.logic.deadline import OutOfTime, within
from logitext.logic.space import Space
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.confirmation import Confirmer, Disagreement
from logitext.solver.criterion import Criterion, Found, OneText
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
            result = await _judge_all(query.doc, query.given, run)
        else:
            result = await write_one(query, run)
        if evidence and result.verdict:
            await find_evidence(Judge(query.doc, run), result.texts, result.verdict)
        return result


async def write_one(query: Query, run: Run) -> Result:
    """An assignment whose written texts have the given values, or the reason that there is none."""
    search = await begin(query, run)
    if isinstance(search, Result):
        return search
    one = OneText(search.candidates, required=query.given.keys() - query.doc.texts)
    async for _ in search.run(one):
        pass
    if one.best:
        disputed = tuple(one.best.objections)
        return Result("sat", run.usage, one.best.verdict, one.best.texts, disputed=disputed)
    missed = "the judges disagreed" if search.disputed else "each was judged to have other values"
    cause = search.stopped or search.last_failure or missed
    why = f"found no text with these values ({search.nlsolver.attempts:,} tried): {cause}"
    return replace(_undecided(run, why), refused=bool(search.candidates.refusals))


async def begin(query: Query, run: Run) -> "Search | Result":
    """A search, or a `Result` if the given values leave nothing to search for."""
    doc, given = query.doc, query.given
    second = run.confirmer_for(doc, by_default=query.is_for_a_suite)
    required = {name: value for name, value in given.items() if name not in doc.texts}
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    judge = Judge(doc, run).unscreened()  # Written texts are not the stream that was learnt.
    row = {name: value for name, value in given.items() if name not in doc.leaves}
    message = read_message(doc, row, {}, defaults=False)  # The search chooses the other inputs.
    verdict = await judge.in_full(message)
    fixed = {name: value for name, value in verdict.atoms.items() if value is not None}
    judged = {name: value for name, value in fixed.items() if name not in doc.inputs}
    if judged and (conflict := find_conflict(doc, required, judged)):
        return Result("unsat", run.usage, verdict, conflict=conflict)
    for name, cause in verdict.unknown.items():
        nltc = doc.leaves.get(name)
        if nltc and not nltc.conditions and all(text in given for text in nltc.texts):
            return _undecided(run, f"`{name}` is unknown: {cause}")
    for name in given.keys() & message.faults.keys() - doc.tests.keys():
        return _undecided(run, message.faults[name])
    settled = Message(message.texts, {**message.values, **verdict.repaired})
    space = Space(doc, required, fixed)
    nlsolver = NLSolver(judge, space, settled, query.style, query.examples)
    candidates = Candidates(space, nlsolver.cache, query.rounds, run.seed)
    confirmer = Confirmer(space, run, second, required) if second else None
    return Search(run, candidates, nlsolver, confirmer)


def seconds_left(run: Run) -> float:
    limit = math.inf if run.is_limited else DEFAULT_SECONDS
    return (limit if run.timeout is None else run.timeout) - run.elapsed


class Search:
    """Looks for texts until the criterion is met, a limit is reached or no candidate is left."""

    def __init__(
        self, run: Run, candidates: Candidates, nlsolver: NLSolver, confirmer: Confirmer | None
    ) -> None:
        self._run, self._confirmer = run, confirmer
        self.candidates, self.nlsolver = candidates, nlsolver
        self.suite: list[Witness] = []
        self.stopped: str | None = None
        """The limit or the failure that ended the search early."""
        self.last_failure: str | None = None
        """Why the latest round that lost a text lost it."""
        self._fruitless = self._textless = 0
        self._pass: Iterator[Candidate] = iter(())

    async def run(
        self, criterion: Criterion, own_messages: Iterable[object] = ()
    ) -> AsyncGenerator[list[Found]]:
        """Yield the witnesses that the criterion needs. The line numbers are those of Figure 4a.

        Candidates are solved in batches and their rounds are read in order, so the timing of a
        model's replies changes nothing.
        """
        nlsolver, candidates, self._criterion = self.nlsolver, self.candidates, criterion
        async with aclosing(self._reuse(own_messages)) as reused:
            async for accepted in reused:
                yield accepted

        for _ in candidates.stages(self.suite):  # Each stage lifts some of the blocks.
            self._fruitless = 0
            while not self._is_over():  # line 1: while true
                try:
                    batch = self._draw_batch()  # line 2: Z3 proposes
                except OutOfTime:
                    continue
                if not batch:  # line 3: none is left
                    break
                counts = [self._texts_for(each, batch) for each in batch]
                async for rounds in nlsolver.solve(batch, counts):  # lines 4, 5 and 7: NLSolver
                    async for round_ in self._confirmed(rounds):
                        accepted = self._accept(round_)
                        # A round that a limit cut short says nothing of its candidate.
                        if round_.witnesses or not self._run.stopped:
                            self._review(round_, gained=bool(accepted))  # lines 6 and 8
                            yield accepted  # line 9: the new witnesses, if any

    @property
    def disputed(self) -> list[Disagreement]:
        """The texts that the judges read differently, and that are not in the suite."""
        disputed = self._confirmer.disputed if self._confirmer else {}
        return [each for witness, each in disputed.items() if not witness.number]

    def _draw_batch(self) -> list[Candidate]:
        """The next candidates. There are none once a whole pass over the targets finds none."""
        writer, batch = self._run.writer, self.candidates.batch
        # A full batch can take a minute on a CPU, which is too long to wait for a first case.
        most = (
            math.inf if writer.remote or self.suite else max(_FIRST_BATCH, self.nlsolver.attempts)
        )
        batch.clear()
        with within(seconds_left(self._run)):
            for drawing in (self._pass, self._criterion.draw()):
                self._pass = drawing
                for candidate in islice(drawing, int(min(most, writer.writing_width))):
                    batch.append(candidate)  # The next one is drawn in sight of this.
                if batch:
                    break
        return batch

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
                    self.candidates.block_failed(round_.candidate, round_.best)
                yield accepted

    async def _confirmed(self, rounds: Sequence[Round]) -> AsyncGenerator[Round]:
        """One by one, so that no text is read again which the one before has made needless."""
        if self._confirmer and self._confirmer.model.remote:  # Waiting in turn would cost more.
            for round_ in await together([self._confirm(each) for each in rounds]):
                yield round_
        else:
            for round_ in rounds:
                yield await self._confirm(round_)

    async def _confirm(self, round_: Round) -> Round:
        """The same round, once the independent judge has read each text that is of use."""
        results = list(round_.results)
        for place, each in enumerate(results):
            if self._confirmer and isinstance(each, Witness) and self._is_of_use(each):
                results[place] = await self._confirmer.confirm(each)
        return Round(round_.candidate, results)

    def _is_of_use(self, witness: Witness) -> bool:
        return self.candidates.space.allows(witness.bits) and self._criterion.has_use_for(witness)

    def _accept(self, round_: Round) -> list[Found]:
        """The witnesses that join the suite. A text counts for the values that it really has."""
        if round_.failure:
            self.last_failure = round_.failure.cause
        accepted: list[Found] = []
        for witness in round_.witnesses:
            if witness.is_confirmed and self._is_of_use(witness):
                accepted += self._criterion.credit(witness)
            if self.nlsolver.cache.add(witness):
                self.candidates.block_found(witness)
        self.nlsolver.remember(round_)
        for witness, _ in accepted:
            self.suite.append(witness)
            witness.number = len(self.suite)
        return accepted

    def _review(self, round_: Round, *, gained: bool) -> None:
        if not round_.hit:
            self.candidates.block_failed(round_.candidate, round_.best)
        self._fruitless = 0 if gained else self._fruitless + round_.size
        self._textless = 0 if round_.witnesses else self._textless + round_.size
        self._criterion.review(round_.candidate, hit=round_.hit, gained=gained)

    def _texts_for(self, candidate: Candidate, batch: Sequence[Candidate]) -> int:
        """More than one if the candidate has proved hard, or if the writer has room to spare."""
        writer, tries = self._run.writer, self.candidates.tries
        # A local model writes spare texts cheaply, but must then judge each.
        room = writer.writing_width // (1 if writer.remote else 2) // len(batch)
        count = min(MOST_TEXTS_A_REQUEST, room) if tries else 1
        return max(count, 2 if writer.remote and tries[candidate.cube] else 1)

    def _is_over(self) -> bool:
        run = self._run
        with suppress(OutOfTime), within(seconds_left(run)):
            if self._criterion.is_met():
                return True
        self.stopped = run.stopped
        if not self.stopped and not run.is_limited:
            models = [run.writer, run.model, *([self._confirmer.model] if self._confirmer else [])]
            most = DEFAULT_REMOTE_TEXTS if any(each.remote for each in models) else DEFAULT_TEXTS
            if self.nlsolver.attempts >= most:
                self.stopped = f"the default budget of {most:,} texts is spent"
            elif run.elapsed >= DEFAULT_SECONDS:
                self.stopped = f"the default budget of {DEFAULT_SECONDS} seconds is spent"
            elif self._textless >= _FRUITLESS_TEXTS:
                self.stopped = f"the writer kept giving no usable text: {self.last_failure}"
            elif self._fruitless >= _FRUITLESS_TEXTS and self.candidates.is_last_stage:
                return True
        return self.stopped is not None


async def _judge_all(doc: Document, given: Mapping[str, Value], run: Run) -> Result:
    """The result when every text is given: all NLTCs are judged, and held to the given values."""
    texts = {name: str(given[name]) for name in doc.texts}
    required = {
        name: value for name, value in {**doc.defaults, **given}.items() if name not in texts
    }
    if conflict := find_conflict(doc, required, {}):
        return Result("unsat", run.usage, conflict=conflict)

    inputs = {name: value for name, value in required.items() if name in doc.inputs}
    verdict = await Judge(doc, run).in_full(read_message(doc, texts | inputs, {}))
    judged = {n: v for n, v in verdict.atoms.items() if v is not None and n not in doc.inputs}
    if required and (conflict := find_conflict(doc, required, judged)):
        # Where it can, the proof rests on what the judge said and not on a repair of it.
        untouched = {name: value for name, value in judged.items() if name not in verdict.repaired}
        conflict = find_conflict(doc, required, untouched) or conflict
        return Result("unsat", run.usage, verdict, conflict=conflict)

    for name in (*doc.outputs, *required):
        if verdict[name] is None:
            result = _undecided(run, f"`{name}` is unknown: {verdict.cause(name)}")
            return replace(result, verdict=verdict)
    return Result("sat", run.usage, verdict, texts)


def _undecided(run: Run, cause: str) -> Result:
    return Result("timeout" if run.timed_out else "unknown", run.usage, cause=cause)
