"""The search loop: aim, propose, verify, learn.

This is the paper's NLSolver inside its logical loop, with what made SAT solvers fast added: every
text counts for the values that it really has, and failures steer the next targets. Giving up on a
target proves nothing about it, so nothing here is ever reported as unsat.
"""

import math
from collections.abc import AsyncGenerator, Coroutine, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import islice
from typing import Any

from logitext.models.interface import Unknown
from logitext.solver.coverage.author import Author
from logitext.solver.coverage.criteria.criterion import Aim, Criterion, Found
from logitext.solver.coverage.experience import LEAST_STRIKES
from logitext.solver.coverage.shelf import Draft
from logitext.solver.coverage.witnesses import Witness
from logitext.solver.pipeline import in_order, together
from logitext.solver.run import Run

# The budget of a run that sets no limit of its own. A remote model's texts cost money.
DEFAULT_SECONDS = 600
DEFAULT_TEXTS = 5_000
DEFAULT_REMOTE_TEXTS = 500
# Such a run also ends after this many texts in a row that taught it nothing, once only
# suspect targets are left or the writer has stopped producing.
_FRUITLESS_TEXTS = 128
MOST_TEXTS_A_REQUEST = 4

_Outcomes = Sequence[Witness | Unknown]


class Search:
    def __init__(self, run: Run, author: Author, criterion: Criterion, rounds: int) -> None:
        self.stopped: str | None = None
        self.last_trouble: str | None = None
        """Why the latest attempt that gave no usable text gave none."""
        self.attempts = 0
        self.suite: list[Witness] = []
        self._run, self._author, self.criterion, self._rounds = run, author, criterion, rounds
        self._experience = criterion.experience
        self._gains = self._fruitless = self._textless = self._replayed = 0

    async def run(self, own_messages: Iterable[object]) -> AsyncGenerator[Found]:
        """Yield each witness that a target needs: the user's first, then stored, then new."""
        width = self._run.model.judging_width
        own: AsyncGenerator[list[Witness | Unknown]]
        own = in_order(own_messages, self._author.verify_own, width)
        async with aclosing(own) as batches:
            async for batch in batches:
                for outcome in batch:
                    for found in self._see(outcome):
                        yield found

        self._experience.relent(LEAST_STRIKES, self._rounds)
        stored = self._author.stored()
        while not self._is_over() and (
            drafts := list(islice(stored, self._run.writer.writing_width))
        ):
            for draft, outcome in zip(drafts, await self._verify(drafts), strict=True):
                for found in self._replay(draft, outcome):
                    yield found

        for wave in self._waves():
            outcomes = await together([self._attempt(aim, len(wave)) for aim in wave])
            self._experience.under_way.clear()
            for aim, each in zip(wave, outcomes, strict=True):
                for found in self._learn(aim, each):
                    yield found

    def _stages(self) -> Iterator[tuple[float, int]]:
        """How many strikes put a set off, and how many tries a target gets, at each stage.

        Raising the first lets suspects in again, which is how a wrong suspicion gets cleared.
        """
        patience = self._rounds
        yield LEAST_STRIKES, patience
        yield max(LEAST_STRIKES, patience), patience
        gains = 0
        while self._gains > gains:
            gains, patience = self._gains, 3 * patience
            yield patience, patience
        self._fruitless = 0
        yield math.inf, patience

    def _waves(self) -> Iterator[list[Aim]]:
        """Aims to work on at once. Results are taken wave by wave, so timing changes nothing."""
        for stage in self._stages():
            self._experience.relent(*stage)
            aims, is_fresh = self.criterion.aims(), True
            while not self._is_over():
                wave = []
                for aim in islice(aims, self._run.writer.writing_width):
                    self._experience.under_way.add(aim.cube)
                    wave.append(aim)
                if wave:
                    is_fresh = False
                    yield wave
                elif is_fresh:
                    break
                else:
                    aims, is_fresh = self.criterion.aims(), True

    def _is_over(self) -> bool:
        run = self._run
        if self.criterion.is_met():
            return True
        self.stopped = run.stopped
        if not self.stopped and not run.is_limited:
            most = DEFAULT_REMOTE_TEXTS if run.writer.remote or run.model.remote else DEFAULT_TEXTS
            if self.attempts >= most:
                self.stopped = f"the default budget of {most:,} texts is spent"
            elif run.elapsed >= DEFAULT_SECONDS:
                self.stopped = f"the default budget of {DEFAULT_SECONDS} seconds is spent"
            elif self._textless >= _FRUITLESS_TEXTS:
                self.stopped = f"attempt after attempt failed: {self.last_trouble}"
            elif self._fruitless >= _FRUITLESS_TEXTS and self._experience.trusts_nothing:
                return True
        return self.stopped is not None

    def _attempt(self, aim: Aim, beside: int) -> Coroutine[Any, Any, _Outcomes]:
        # More texts for a target that has proved hard, or when the writer has room to spare.
        writer, tries = self._run.writer, self._experience.tries
        spares_pay = tries and (writer.remote or self.criterion.uses_spare_texts)
        count = min(MOST_TEXTS_A_REQUEST, writer.writing_width // beside if spares_pay else 1)
        count = max(count, 2 if writer.remote and tries[aim.cube] else 1)
        self.attempts += 1
        seed = hash((self._run.seed, self._replayed + self.attempts)) % 2**31
        return self._write_and_verify(aim, count, seed)

    async def _write_and_verify(self, aim: Aim, count: int, seed: int) -> _Outcomes:
        history = self._experience.history.get(aim.cube, ())
        drafts = await self._author.propose(aim, history, count, seed)
        return [drafts] if isinstance(drafts, Unknown) else await self._verify(drafts)

    async def _verify(self, drafts: Sequence[Draft]) -> _Outcomes:
        return await together([self._author.verify(draft) for draft in drafts])

    def _see(self, outcome: Witness | Unknown) -> Sequence[Found]:
        if isinstance(outcome, Unknown):
            self.last_trouble = outcome.cause
            return ()
        found = self.criterion.see(outcome)
        for witness, _ in found:
            self.suite.append(witness)
            witness.number = len(self.suite)
        self._gains += bool(found)
        return found

    def _replay(self, draft: Draft, outcome: Witness | Unknown) -> Sequence[Found]:
        """A text from an earlier run teaches now what it taught then."""
        self._replayed += 1
        truths = {name: value for name, value in draft.wanted.items() if isinstance(value, bool)}
        found, cube = self._see(outcome), self.criterion.space.cube(truths)
        if isinstance(outcome, Witness) and not cube.holds_in(outcome.bits):
            self._experience.fail(cube, outcome)
        return found

    def _learn(self, aim: Aim, outcomes: _Outcomes) -> Sequence[Found]:
        found = [each for outcome in outcomes for each in self._see(outcome)]
        witnesses = [outcome for outcome in outcomes if isinstance(outcome, Witness)]
        self.attempts += len(outcomes) - 1
        self._fruitless = 0 if found else self._fruitless + len(outcomes)
        self._textless = 0 if witnesses else self._textless + len(outcomes)

        closest = min(witnesses, key=aim.distance, default=None)
        hit = closest is not None and aim.cube.holds_in(closest.bits)
        if closest is None and self._run.stopped:
            return found  # cut short, which says nothing about the target
        if isinstance(first := outcomes[0], Unknown) and first.refused:
            self._experience.refusals[aim.cube] = first.cause
        elif not hit and not aim.joined:  # The writer may yet do what a join did not.
            self._experience.fail(aim.cube, closest)
        self.criterion.review(aim, hit=hit, gained=bool(found))
        return found
