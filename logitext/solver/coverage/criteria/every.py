"""`all`: one message for every assignment that the logic allows."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from logitext.classifying.explanation import show_values
from logitext.language.formulas import all_of
from logitext.logic.cases import ways
from logitext.logic.chances import ModelCounter
from logitext.logic.deadline import OutOfTime
from logitext.logic.space import Cube, single_bits
from logitext.models.budget import Usage
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Criterion, Found
from logitext.solver.coverage.report import Case, Fate, Report, Target, count_fates
from logitext.solver.nlsolver import Round
from logitext.solver.witnesses import Witness

# How fast an estimate of yield, the share of rounds that gain, follows the latest rounds.
_RESPONSE = 0.15
# A writer that misses tends to drop a clause, and so lands on a lighter assignment. Taking the
# heavy ones first leaves those for it to land on; this is what a true leaf is worth in yield.
_HEAVY_FIRST = 0.1
# A short message cannot say much more than this at once.
_MOST_TRUE_AT_RANDOM = 5
_FEW_TRUE = 1, 4
_MOST_UNTRIED_LISTED = 200


class EveryAssignment(Criterion):
    """Takes the neighbours of our texts, or random assignments, whichever has lately paid best.

    A good writer hits the neighbours. A weak one keeps falling back on the same few assignments,
    and finds more at random. What neither reaches is found by walking the whole space.

    A language model starts at random and with few true leaves. Neighbours share all but one clause,
    so it would write one message over and over, and ever longer.
    """

    name = "all"
    uses_spare_texts = True

    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates)
        self._covered = self._seeded = 0
        self._at_random: set[Cube] = set()
        self._neighbours_yield, self._random_yield = 1.0 if candidates.verbatim else 0.4, 0.8
        self._yields: defaultdict[int, float] = defaultdict(lambda: 1.0)
        """By level, which is the number of true atoms."""
        self._levels: defaultdict[int, deque[tuple[Witness, int]]] = defaultdict(deque)
        """The witnesses next to each level, with the atoms whose change leads there."""

    def order(self) -> Iterator[Candidate]:
        self._levels.clear()
        witnesses, taken, remaining = self.cache.in_order, 0, self.candidates.remaining()
        while True:
            for witness in witnesses[taken:]:
                level = witness.bits.bit_count()
                self._levels[level + 1].append((witness, self.space.everything & ~witness.bits))
                self._levels[level - 1].append((witness, witness.bits))
            taken = len(witnesses)
            if (candidate := self._most_promising() or next(remaining, None)) is None:
                return
            yield candidate

    def credit(self, witness: Witness) -> Sequence[Found]:
        if witness.bits in self.cache.by_bits or not self.space.allows(witness.bits):
            return ()
        self._covered += 1
        self._seeded += witness.seeded
        return [Found(witness, ())]

    def review(self, round_: Round, *, gained: bool) -> None:
        cube = round_.candidate.cube
        if cube in self._at_random:
            self._at_random.remove(cube)
            self._random_yield += _RESPONSE * (gained - self._random_yield)
        elif cube.mask == self.space.everything:
            level = cube.bits.bit_count()
            self._yields[level] += _RESPONSE * (gained - self._yields[level])
            self._neighbours_yield += _RESPONSE * (gained - self._neighbours_yield)

    def is_met(self) -> bool:
        return self._covered == self._possible

    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report:
        """The refused and the failed targets are listed, and the first of the other uncovered."""
        space, candidates, size = self.space, self.candidates, len(self.space.atoms)
        suspects = [cube for cube in candidates.suspects() if space.is_possible(cube)]
        try:
            unsuspected = ModelCounter().count(
                all_of([space.formula, *map(space.without, suspects)]), size
            )
        except OutOfTime:
            suspects, unsuspected = [], self._possible
        targets: dict[Cube, Target] = {}
        for cube in {**candidates.tries, **candidates.refusals}:
            if cube.mask != space.everything or cube.bits in self.cache.by_bits:
                continue
            is_suspect = any(map(cube.includes, suspects))
            given_up = candidates.tries[cube] >= candidates.most_tries or not stopped
            label = show_values(space.values(cube))
            if refusal := candidates.refusals.get(cube):
                unsuspected += is_suspect
                targets[cube] = Target(label, "refused", cause=refusal)
            elif given_up and not is_suspect and space.allows(cube.bits):
                targets[cube] = Target(label, "failed")
        counts = count_fates(targets.values())
        counts["covered"], counts["suspect"] = self._covered, self._possible - unsuspected
        counts["impossible"] = 2**size - self._possible
        counts["not reached"] = 2**size - counts.total()
        untried = (cube for cube in self._uncovered() if cube not in targets)
        most = min(_MOST_UNTRIED_LISTED, counts["suspect"] + counts["not reached"])
        with suppress(OutOfTime):
            for cube in islice(untried, most):
                fate: Fate = "suspect" if any(map(cube.includes, suspects)) else "not reached"
                targets[cube] = Target(show_values(space.values(cube)), fate)
        listed, suspicions = list(targets.values()), self._suspicions(suspects)
        return Report(self.name, counts, listed, cases, stopped, usage, suspicions, self._seeded)

    def _uncovered(self) -> Iterator[Cube]:
        space = self.space
        for way in map(space.cube, ways(space.formula)):
            free, bits = space.everything & ~way.mask, 0
            for _ in range(1 << free.bit_count()):
                if way.bits | bits not in self.cache.by_bits:
                    yield space.full(way.bits | bits)
                bits = (bits - free) & free  # the next subset

    @cached_property
    def _possible(self) -> int:
        """A model count, which can be slow. A search for one text never asks for it."""
        return ModelCounter().count(self.space.formula, len(self.space.atoms))

    def _most_promising(self) -> Candidate | None:
        random_first = not self.cache.in_order or self._random_yield > self._neighbours_yield
        return (self._random() if random_first else None) or self._neighbour()

    def _random(self) -> Candidate | None:
        atoms, chance = self.space.atoms, self.candidates.random
        most = _MOST_TRUE_AT_RANDOM if self.candidates.verbatim else chance.randint(*_FEW_TRUE)
        true = chance.sample(atoms, min(len(atoms) // 2, most))
        if candidate := self.candidates.near(self.space.mask(true)):
            self._at_random.add(candidate.cube)
        return candidate

    def _neighbour(self) -> Candidate | None:
        worth = _HEAVY_FIRST if self.candidates.verbatim else 0
        while levels := self._levels:
            level = max(levels, key=lambda level: self._yields[level] + worth * level)
            queue = levels[level]
            while queue:
                witness, changes = queue.popleft()
                for bit in self._rotated(changes):
                    changes ^= bit
                    if candidate := self.candidates.step_from(witness, witness.bits ^ bit):
                        queue.append((witness, changes))
                        return candidate
            del levels[level]
        return None

    def _rotated(self, mask: int) -> Iterator[int]:
        """Its bits from a random place on, so that no atom is always the first to change."""
        low = (1 << self.candidates.random.randrange(len(self.space.atoms) + 1)) - 1
        yield from single_bits(mask & ~low)
        yield from single_bits(mask & low)
