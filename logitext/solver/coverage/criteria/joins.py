"""New assignments from old texts: two short messages, side by side, usually say what both said.

A small writer can put one clause into a message, and seldom five. So it is asked for one at a time,
and the rest is done by joining, which costs no writing. A joined text is judged like any other.
"""

import heapq
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from logitext.logic.space import single_bits
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Criterion
from logitext.solver.coverage.criteria.every import RESPONSE, EveryAssignment
from logitext.solver.nlsolver import NLSolver, Round
from logitext.solver.run import Run
from logitext.solver.witnesses import Witness

# A text reads better if it is written whole, so a writer that hits this often is left to it.
_FEW_HITS = 0.25
# A join is only judged, so it takes about this share of the time of a text that is also written.
_JOIN_COST = 0.6
_MOST_CHARACTERS = 240
# Without a limit, the few shortest texts would be in every message of the suite.
_MOST_USES = 16
# Each text is paired with only so many others, so the pairs grow no faster than the suite.
_PARTNERS = 64
_MOST_WAITING = 512


@dataclass(slots=True)
class _Joinable:
    text: str
    bits: int
    sentences: frozenset[str]
    uses: int = 0


def with_joins(criterion: Criterion, nlsolver: NLSolver, run: Run) -> Criterion:
    """`all` joins texts if there is one to write, and it is prose with no number to state."""
    if isinstance(criterion, EveryAssignment) and not run.writer.verbatim:
        numbers = criterion.space.doc.quantities.keys()
        for variable, nltcs in nlsolver.unbound.items():
            if len(nlsolver.unbound) == 1 and numbers.isdisjoint(nltcs):
                return _Joining(criterion.candidates, variable, nltcs, nlsolver.admit)
    return criterion


class _Joining(EveryAssignment):
    def __init__(
        self, candidates: Candidates, variable: str, nltcs: list[str], admit: Callable[[str], bool]
    ) -> None:
        super().__init__(candidates)
        self._variable, self._leaves, self._admit = variable, self.space.mask(nltcs), admit
        self._joins_yield = self._hit_rate = 1.0
        self._waiting: deque[Witness] = deque(maxlen=_MOST_WAITING)
        """Texts are only paired once a join is wanted, which with a good writer is never."""
        self._partners: deque[_Joinable] = deque(maxlen=_PARTNERS)
        self._pairs: list[tuple[int, int, _Joinable, _Joinable]] = []
        """A heap, with the shortest first: those are the quickest to judge and to read."""
        self._order = count()
        self._made: set[str] = set()
        self._unwritten = list(single_bits(self._leaves))
        self._has_gained = False

    def see(self, witness: Witness) -> None:
        """A join that says nothing new is not built on."""
        is_known = witness.bits in self.cache.by_bits
        if not witness.private and not (is_known and witness.texts[self._variable] in self._made):
            self._waiting.append(witness)

    def review(self, round_: Round, *, gained: bool) -> None:
        cube = round_.candidate.cube
        if round_.candidate.joined:
            self._has_gained |= gained
            self._joins_yield += RESPONSE * (gained - self._joins_yield)
            return
        # A refusal is not to be worked around.
        if cube.mask == self.space.everything and cube not in self.candidates.refusals:
            self._hit_rate += RESPONSE * (round_.hit - self._hit_rate)
        super().review(round_, gained=gained)

    def _most_promising(self) -> Candidate | None:
        first = self._joins_yield / _JOIN_COST >= max(self._neighbours_yield, self._random_yield)
        return (self._next() if first else None) or super()._most_promising() or self._next()

    def _next(self) -> Candidate | None:
        """One leaf to write a text for, until each has one; then two texts to join.

        When the joins run out, and they got somewhere, each leaf is written anew.
        """
        if self._hit_rate >= _FEW_HITS:
            return None
        if candidate := self._part() or self._join():
            return candidate
        if self._has_gained:
            self._unwritten, self._has_gained = list(single_bits(self._leaves)), False
        return self._part()

    def _part(self) -> Candidate | None:
        while self._unwritten:
            if candidate := self.candidates.alone(self._unwritten.pop()):
                return candidate
        return None

    def _join(self) -> Candidate | None:
        while self._waiting:
            self._pair(self._waiting.popleft())
        while self._pairs:
            *_, first, second = heapq.heappop(self._pairs)
            if max(first.uses, second.uses) >= _MOST_USES:
                continue
            # The inputs are those of one text or of the other: a mixture might not be possible.
            said = (first.bits | second.bits) & self._leaves
            text = f"{first.text} {second.text}"
            options = (
                self.candidates.joining(piece.bits | said, {self._variable: text}, self._leaves)
                for piece in (first, second)
            )
            if (candidate := next(filter(None, options), None)) and self._admit(text):
                first.uses += 1
                second.uses += 1
                self._made.add(text)
                return candidate
        return None

    def _pair(self, witness: Witness) -> None:
        text = witness.texts[self._variable]
        text += "." * text[-1].isalnum()  # Or its last sentence would run on into the next text.
        piece = _Joinable(text, witness.bits, frozenset(re.findall(r"\w[^.!?]*", text)))
        for other in self._partners:
            length = len(text) + len(other.text)
            if length < _MOST_CHARACTERS and piece.sentences.isdisjoint(other.sentences):
                heapq.heappush(self._pairs, (length, next(self._order), piece, other))
        if len(text) <= _MOST_CHARACTERS // 3:
            self._partners.append(piece)
