"""New assignments from old texts: two short messages, side by side, usually say what both said.

A small writer can put one clause into a message, and seldom five. So it is asked for one at a time,
and the rest is done by joining, which costs no writing. A joined text is judged like any other.

Suspicions put nothing off here, as they are about what the writer can get into one text.
"""

import heapq
import re
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from logitext.logic.space import Cube, Space, single_bits
from logitext.solver.coverage.criteria.criterion import Aim
from logitext.solver.coverage.experience import Experience
from logitext.solver.coverage.witnesses import Witness

_MOST_CHARACTERS = 240
# Without a limit, the few shortest texts would be in every message of the suite.
_MOST_USES = 16
_MOST_TRIES = 3
# Each text is paired with only so many others, so the pairs grow no faster than the suite.
_PARTNERS = 64
_MOST_WAITING = 512


@dataclass(slots=True)
class _Piece:
    text: str
    bits: int
    sentences: frozenset[str]
    uses: int = 0


class Joins:
    def __init__(
        self, space: Space, experience: Experience, variable: str, admit: Callable[[str], bool]
    ) -> None:
        self._space, self._experience = space, experience
        self._variable, self._admit = variable, admit
        leaves = space.doc.leaves
        self._leaves = space.mask(name for name in leaves if variable in leaves[name].texts)
        self._waiting: deque[Witness] = deque(maxlen=_MOST_WAITING)
        """Texts are only paired once a join is wanted, which with a good writer is never."""
        self._partners: deque[_Piece] = deque(maxlen=_PARTNERS)
        self._pairs: list[tuple[int, int, _Piece, _Piece]] = []
        """A heap, with the shortest first: those are the quickest to judge and to read."""
        self._order = count()
        self._made: set[str] = set()
        self._tries: Counter[int] = Counter()
        self._unwritten = list(single_bits(self._leaves))
        self._has_gained = False

    def add(self, witness: Witness) -> None:
        """Call it before the witness is seen. A join that says nothing new is not built on."""
        is_known = witness.bits in self._experience.witnesses.by_bits
        if not witness.private and not (is_known and witness.texts[self._variable] in self._made):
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
            given_up = experience.tries[cube] >= experience.patience or cube in experience.refusals
            if not given_up and self._space.is_possible(cube):
                return Aim(cube, None)
        return None

    def _join(self) -> Aim | None:
        while self._waiting:
            self._pair(self._waiting.popleft())
        while self._pairs:
            *_, first, second = heapq.heappop(self._pairs)
            if max(first.uses, second.uses) >= _MOST_USES:
                continue
            # The inputs are those of one text or of the other: a mixture might not be possible.
            said = (first.bits | second.bits) & self._leaves
            both = next(filter(self._is_wanted, (first.bits | said, second.bits | said)), None)
            if both is not None and self._admit(text := f"{first.text} {second.text}"):
                first.uses += 1
                second.uses += 1
                self._tries[both] += 1
                self._made.add(text)
                return Aim(self._space.full(both), None, joined=text)
        return None

    def _pair(self, witness: Witness) -> None:
        text = witness.texts[self._variable]
        text += "." * text[-1].isalnum()  # Or its last sentence would run on into the next text.
        piece = _Piece(text, witness.bits, frozenset(re.findall(r"\w[^.!?]*", text)))
        for other in self._partners:
            length = len(text) + len(other.text)
            if length < _MOST_CHARACTERS and piece.sentences.isdisjoint(other.sentences):
                heapq.heappush(self._pairs, (length, next(self._order), piece, other))
        if len(text) <= _MOST_CHARACTERS // 3:
            self._partners.append(piece)

    def _is_wanted(self, assignment: int) -> bool:
        """What the writer has refused to write is not pieced together behind its back."""
        experience = self._experience
        return (
            assignment not in experience.witnesses.by_bits
            and self._tries[assignment] < _MOST_TRIES
            and self._space.allows(assignment)
            and self._space.full(assignment) not in experience.under_way
            and all(cube.bits & self._leaves & ~assignment for cube in experience.refusals)
        )
