"""What failures have taught a search, and so which targets are worth another try.

A failure is blamed on the smallest sets of wanted values that no text has ever had together. A set
that is blamed often enough becomes a suspect, and every target that holds it is put off. That is a
suspicion, never a proof: one witness clears it.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice

from logitext.logic.space import Cube, Space
from logitext.solver.coverage.witnesses import Witness, Witnesses

LEAST_STRIKES = 2
"""One failure says little: any writer drops a clause now and then."""
_LARGEST_BLAME = 3
_MOST_SETS_TRIED = 20_000
_LONGEST_HISTORY = 8


class Experience:
    def __init__(self, space: Space) -> None:
        self.witnesses = Witnesses(space)
        self.tries: Counter[Cube] = Counter()
        """Failed attempts at each cube."""
        self.history: dict[Cube, list[Witness]] = {}
        self.refusals: dict[Cube, str] = {}
        self.strikes: Counter[Cube] = Counter()
        self.put_off: list[Cube] = []
        self.under_way: set[Cube] = set()
        self.patience = 0
        self._tolerance = math.inf

    def relent(self, tolerance: float, patience: int) -> None:
        """Put off a set after so many strikes, and give a cube up after so many tries."""
        self._tolerance, self.patience = tolerance, patience
        self.put_off = [cube for cube, strikes in self.strikes.items() if strikes >= tolerance]

    @property
    def trusts_nothing(self) -> bool:
        """Suspicions put nothing off any more."""
        return self._tolerance == math.inf

    def may_try(self, cube: Cube) -> bool:
        return not (
            self.tries[cube] >= self.patience
            or cube in self.under_way
            or cube in self.refusals
            or self.is_put_off(cube)
        )

    def is_put_off(self, cube: Cube) -> bool:
        mask, bits = cube
        return any(bits & part == values and mask & part == part for part, values in self.put_off)

    def suspects(self) -> list[Cube]:
        """The sets that are worth telling the author about, most blamed first."""
        blamed = [cube for cube, strikes in self.strikes.most_common() if strikes >= LEAST_STRIKES]
        return [
            cube
            for cube in blamed
            if not any(other != cube and cube.within(other.mask) == other for other in blamed)
        ]

    def see(self, witness: Witness) -> bool:
        """Whether its assignment is a new one."""
        if not self.witnesses.add(witness):
            return False
        cleared = [cube for cube in self.strikes if witness.bits & cube.mask == cube.bits]
        for cube in cleared:
            del self.strikes[cube]
        if cleared:
            self.put_off = [cube for cube in self.put_off if cube in self.strikes]
        return True

    def fail(self, cube: Cube, instead: Witness | None) -> None:
        """An attempt at the cube gave another text, which is already seen, or gave none."""
        self.tries[cube] += 1
        if instead:
            self.history[cube] = [*self.history.get(cube, ()), instead][-_LONGEST_HISTORY:]
        wrong = (instead.bits ^ cube.bits) & cube.mask if instead else cube.mask
        for culprit in self._unseen(cube, wrong):
            # With no text to go by, a value that was never seen points at the writer, not at it.
            if instead or culprit.mask.bit_count() > 1:
                self.strikes[culprit] += 1
                if self.strikes[culprit] == self._tolerance:
                    self.put_off.append(culprit)

    def _unseen(self, cube: Cube, wrong: int) -> list[Cube]:
        """The smallest sets of the cube's values that no witness has. Each holds a wrong one."""
        sightings = sorted(self.witnesses.sightings(cube), key=lambda s: not s[0].mask & wrong)
        for size in range(1, _LARGEST_BLAME + 1):
            if unseen := list(_never_together(sightings, size, wrong)):
                return unseen
        return []


def _never_together(sightings: list[tuple[Cube, int]], size: int, wrong: int) -> Iterator[Cube]:
    """The wrong values come first in `sightings`."""
    for (first, together), *others in islice(combinations(sightings, size), _MOST_SETS_TRIED):
        if not first.mask & wrong:
            return
        for _, having in others:
            together &= having
        if not together:
            for value, _ in others:
                first = first.joined(value)
            yield first
