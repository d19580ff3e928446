"""New assignments from old texts: two short messages, side by side, usually say what both said.

A small writer can put one clause into a message, and seldom five. So it is asked for one at a time,
and the rest is done by joining, which costs no writing. A joined text is judged like any other.

Suspicions put nothing off here, as they are about what the writer can get into one text.
"""

import heapq
import re
from collections import Counter, deque
from itertools import count
from typing import NamedTuple

from logitext.solver.coverage.criteria.criterion import Aim
from logitext.solver.coverage.experience import Experience
from logitext.solver.coverage.space import Cube, Space, single_bits
from logitext.solver.coverage.witnesses import Witness

_MOST_CHARACTERS = 240
# Without a limit, the few shortest texts would be in every message of the suite.
_MOST_USES = 16
# Each text is paired with only so many others, so the pairs grow no faster than the suite.
_PARTNERS = 64
_MOST_WAITING = 512


class _Piece(NamedTuple):
    witness: Witness
    length: int
    sentences: frozenset[str]


class Joins:
    def __init__(self, space: Space, experience: Experience, variable: str) -> None:
        self._space, self._experience, self._variable = space, experience, variable
        leaves = space.doc.leaves
        self._leaves = space.mask(name for name in leaves if variable in leaves[name].texts)
        self._waiting: deque[Witness] = deque(maxlen=_MOST_WAITING)
        """Texts are only paired once a join is wanted, which a good writer never makes it."""
        self._partners: deque[_Piece] = deque(maxlen=_PARTNERS)
        self._pairs: list[tuple[int, int, Witness, Witness]] = []
        """A heap, with the shortest first: those are the quickest to judge and to read."""
        self._order = count()
        self._uses: Counter[Witness] = Counter()
        self._unwritten = list(single_bits(self._leaves))
        self._has_gained = False

    def add(self, witness: Witness) -> None:
        if not witness.private:
            self._waiting.append(witness)

    def aim(self) -> Aim | None:
        """One leaf to write a text for, until each has one; then two texts to join.

        When the joins run out, and they got somewhere, each leaf is written anew.
        """
        if aim := self._part() or self._join():
            return aim
        if self._has_gained:
            self._unwritten, self._has_gained = list(single_bits(self._leaves)), False
        return self._part()

    def review(self, *, gained: bool) -> None:
        self._has_gained |= gained

    def _part(self) -> Aim | None:
        experience = self._experience
        while self._unwritten:
            bit = self._unwritten.pop()
            cube = Cube(bit, bit)
            if experience.tries[cube] < experience.patience and cube not in experience.refusals:
                return Aim(cube, None)
        return None

    def _join(self) -> Aim | None:
        while self._waiting:
            self._pair(self._waiting.popleft())
        while self._pairs:
            *_, first, second = heapq.heappop(self._pairs)
            if max(self._uses[first], self._uses[second]) >= _MOST_USES:
                continue
            said = (first.bits | second.bits) & self._leaves
            for inputs_from in (first, second):
                if self._is_wanted(both := inputs_from.bits | said):
                    self._uses.update((first, second))
                    return Aim(self._space.full(both), None, parts=(first, second))
        return None

    def _pair(self, witness: Witness) -> None:
        text = witness.texts[self._variable]
        piece = _Piece(witness, len(text), frozenset(re.findall(r"\w[^.!?]*", text)))
        for other in self._partners:
            length = piece.length + other.length
            if length <= _MOST_CHARACTERS and piece.sentences.isdisjoint(other.sentences):
                heapq.heappush(self._pairs, (length, next(self._order), witness, other.witness))
        if piece.length <= _MOST_CHARACTERS // 3:
            self._partners.append(piece)

    def _is_wanted(self, assignment: int) -> bool:
        """What the writer has refused to write is not pieced together behind its back."""
        experience = self._experience
        return (
            assignment not in experience.witnesses.by_bits
            and self._space.allows(assignment)
            and self._space.full(assignment) not in experience.under_way
            and all(cube.bits & self._leaves & ~assignment for cube in experience.refusals)
        )
