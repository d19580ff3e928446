"""What a search looks for: one text for `check`, or the many of a cover (see `coverage/`)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from logitext.logic.space import Cube
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.witnesses import Witness

# A text that only just convinces the judge often fails to convince any other reader.
_CLEAR = 0.95
_TRIES_FOR_A_CLEARER_TEXT = 2
# More than those tries can write, and far fewer than a cover can leave in the store.
_MOST_TEXTS_COMPARED = 16


class Found(NamedTuple):
    """A witness joins the suite, for these targets."""

    witness: Witness
    labels: tuple[str, ...] = ()


class Criterion(ABC):
    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.space, self.cache = candidates, candidates.space, candidates.cache

    @abstractmethod
    def draw(self) -> Iterator[Candidate]:
        """One pass over the open targets, with a candidate from Z3 for each when its turn comes."""

    def has_use_for(self, witness: Witness) -> bool:
        """Whether an allowed witness might join the suite, now or later."""
        return witness.bits not in self.cache.by_bits

    @abstractmethod
    def credit(self, witness: Witness) -> Sequence[Found]:
        """The witnesses that join the suite, given this confirmed one that there is a use for."""

    @abstractmethod
    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        """Hear whether a round's text had the candidate's values, and whether the suite grew."""

    @abstractmethod
    def is_met(self) -> bool: ...


class OneText(Criterion):
    """Any one message that has the given values. The writer is asked for as little as will do."""

    def __init__(self, candidates: Candidates, required: Iterable[str]) -> None:
        super().__init__(candidates)
        self.best: Witness | None = None
        """Of the texts that have the required values, the one that has them most clearly."""
        self._required = tuple(required)
        self._clarity = 0.0
        self._most_texts = math.inf
        self._again: list[Candidate] = []
        """The tries for a clearer text. A stored one gets none, as its own run has used them."""

    def draw(self) -> Iterator[Candidate]:
        if self._again:
            yield self._again.pop()
        elif not self.best and (least := self.candidates.draw_least(Cube())):
            yield least

    def has_use_for(self, witness: Witness) -> bool:
        return True

    def credit(self, witness: Witness) -> Sequence[Found]:
        is_first = self.best is None
        if (clarity := self._clarity_of(witness)) > self._clarity:
            self.best, self._clarity = witness, clarity
        self._most_texts = min(self._most_texts, self.cache.seen.total() + _MOST_TEXTS_COMPARED)
        return [Found(witness)] if is_first else ()

    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        if gained:
            self._again = [Candidate(candidate.cube)] * _TRIES_FOR_A_CLEARER_TEXT

    def is_met(self) -> bool:
        return self._clarity >= _CLEAR or self.cache.seen.total() >= self._most_texts

    def _clarity_of(self, witness: Witness) -> float:
        """How sure the judge is of the weakest written leaf that the required values rest on."""
        verdict = witness.verdict
        assert verdict is not None
        reasons = (leaf for name in self._required for leaf in verdict.reason(name))
        written = (leaf for leaf in reasons if leaf in self.space.bit)
        return min(filter(None, map(verdict.confidence, written)), default=1.0)
