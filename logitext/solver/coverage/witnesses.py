"""Texts, kept by the values that they really have, whatever they were written for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from logitext.language.formulas import Scalar
from logitext.logic.space import Cube, Space, single_bits
from logitext.solver.verdict import Verdict

# When no direct neighbour is at hand, the nearest text is sought among this many of the latest.
_RECENT = 512


@dataclass(eq=False, slots=True)
class Witness:
    texts: Mapping[str, str]
    bits: int
    verdict: Verdict | None
    """Dropped once it is handed to the caller, as a long cover could not keep them all."""
    numbers: Mapping[str, Scalar]
    seeded: bool = False
    """The user's own message."""
    private: bool = False
    """It is one of the user's messages or was written from one, so it is never stored."""
    number: int = 0
    """Its place in the suite, from 1; 0 while no target needs it."""


class Witnesses:
    def __init__(self, space: Space) -> None:
        self.by_bits: dict[int, Witness] = {}
        self.in_order: list[Witness] = []
        self._space = space
        self._having: defaultdict[int, int] = defaultdict(int)
        """For each atom's bit, which of the first `_indexed` witnesses have it."""
        self._indexed = 0

    def add(self, witness: Witness) -> bool:
        """Whether its assignment is a new one."""
        if self.by_bits.setdefault(witness.bits, witness) is not witness:
            return False
        self.in_order.append(witness)
        return True

    def nearest(self, cube: Cube) -> Witness | None:
        """The written text that has most of these values; of equals, the latest."""
        if cube.mask == self._space.everything:
            for bit in (0, *self._space.bit.values()):
                if (witness := self.by_bits.get(cube.bits ^ bit)) and not witness.seeded:
                    return witness
        written = (w for w in reversed(self.in_order[-_RECENT:]) if not w.seeded)
        return min(
            written, key=lambda w: ((w.bits & cube.mask) ^ cube.bits).bit_count(), default=None
        )

    def sightings(self, cube: Cube) -> Iterator[tuple[Cube, int]]:
        """Each of the cube's values, and the set of witnesses that have it, as bits."""
        for place in range(self._indexed, len(self.in_order)):
            for bit in single_bits(self.in_order[place].bits):
                self._having[bit] |= 1 << place
        self._indexed = len(self.in_order)
        everyone = (1 << self._indexed) - 1
        for bit in single_bits(cube.mask):
            having = self._having[bit]
            yield cube.within(bit), having if cube.bits & bit else everyone ^ having
