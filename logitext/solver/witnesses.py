"""NLSolver's cache: texts, by the values that they really have, whatever they were written for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, islice

from logitext.classifying.verdict import Verdict
from logitext.language.formulas import Scalar
from logitext.logic.space import Cube, Space, single_bits

# When no direct neighbour is at hand, the nearest text is sought among this many of the latest.
_RECENT = 512
# Sets of values that no witness has are sought up to this size, and among so many of each size.
_LARGEST_SET = 3
_MOST_SETS_TRIED = 20_000


@dataclass(eq=False, slots=True)
class Witness:
    """Texts that were judged, and the assignment that they have."""

    texts: Mapping[str, str]
    bits: int
    verdict: Verdict | None
    """Dropped once it is handed to the caller, as a long cover could not keep them all."""
    numbers: Mapping[str, Scalar]
    seeded: bool = False
    """The user's own message."""
    private: bool = False
    """It is one of the user's messages or was written from one, so it is never stored."""
    intended: int = 0
    """The atoms that it was written to make true."""
    number: int = 0
    """Its place in the suite, from 1; 0 while no target needs it."""
    labels: Mapping[str, Scalar] | None = None
    """The outputs that the user gave their own message."""
    disputed: int = 0
    """The atoms that an independent judge reads otherwise. With any, it is never cached."""

    def misses(self, cube: Cube) -> int:
        """The atoms of the cube that it does not clearly have."""
        return (self.bits ^ cube.bits | self.disputed) & cube.mask


class WitnessCache:
    def __init__(self, space: Space) -> None:
        self.by_bits: dict[int, Witness] = {}
        self.in_order: list[Witness] = []
        self.seen: Counter[int] = Counter()
        """How many texts had each assignment."""
        self._space = space
        self._having: defaultdict[int, int] = defaultdict(int)
        """For each atom's bit, which of the first `_indexed` witnesses have it."""
        self._indexed = 0

    def add(self, witness: Witness) -> bool:
        """Whether its assignment is a new one."""
        self.seen[witness.bits] += 1
        if witness.disputed or self.by_bits.setdefault(witness.bits, witness) is not witness:
            return False
        self.in_order.append(witness)
        return True

    def original(self, witness: Witness) -> Witness:
        """The cached one, if this is only the same case again."""
        cached = self.by_bits.get(witness.bits, witness)
        is_same = (cached.texts, cached.numbers) == (witness.texts, witness.numbers)
        return cached if is_same else witness

    def nearest(self, cube: Cube) -> Witness | None:
        """The written text that has most of these values; of equals, the latest."""
        if cube.mask == self._space.everything:
            for bit in (0, *self._space.bit.values()):
                if (witness := self.by_bits.get(cube.bits ^ bit)) and not witness.seeded:
                    return witness
        written = (w for w in reversed(self.in_order[-_RECENT:]) if not w.seeded)
        return min(written, key=lambda w: w.misses(cube).bit_count(), default=None)

    def never_together(self, cube: Cube, wrong: int) -> list[Cube]:
        """The smallest sets of the cube's values that no witness has. Each has a `wrong` one."""
        sightings = sorted(self._sightings(cube), key=lambda each: not each[0].mask & wrong)
        unseen = []
        for size in range(1, _LARGEST_SET + 1):
            for (first, shared), *rest in islice(combinations(sightings, size), _MOST_SETS_TRIED):
                if not first.mask & wrong:
                    break
                for _, having in rest:
                    shared &= having
                if not shared:
                    unseen.append(cube.within(first.mask + sum(value.mask for value, _ in rest)))
            if unseen:
                break
        return unseen

    def _sightings(self, cube: Cube) -> Iterator[tuple[Cube, int]]:
        """Each of the cube's values, and the set of witnesses that have it, as bits."""
        for place in range(self._indexed, len(self.in_order)):
            for bit in single_bits(self.in_order[place].bits):
                self._having[bit] |= 1 << place
        self._indexed = len(self.in_order)
        everyone = (1 << self._indexed) - 1
        for bit in single_bits(cube.mask):
            having = self._having[bit]
            yield cube.within(bit), having if cube.bits & bit else everyone ^ having
