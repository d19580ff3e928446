"""`all`: one message for every assignment that the logic allows, as in the paper's `cover=True`."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from logitext.classifying.explanation import show_values
from logitext.coverage.criteria import CoverageCriterion
from logitext.coverage.report import Case, Report, Target, TargetStatus, count_statuses
from logitext.language.formulas import all_of
from logitext.logic.chances import ModelCounter
from logitext.logic.deadline import OutOfTime
from logitext.logic.regions import paths
from logitext.logic.space import Cube
from logitext.models.budget import Usage
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.criterion import Found
from logitext.solver.witnesses import Witness

# How fast an estimate of yield, the share of rounds that gain, follows the latest rounds.
_RESPONSE = 0.15
# A short message cannot say much more than this at once.
_MOST_TRUE = 4
_MOST_UNTRIED_LISTED = 200


class EveryAssignment(CoverageCriterion):
    """Edits a text by one clause or writes a new one, whichever has lately gained more.

    Texts are edited in turn, so that no one of them is repeated over and over, and ever longer.
    """

    name = "all"
    uses_spare_texts = True

    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates)
        self._possible = ModelCounter().count(self.space.formula, len(self.space.atoms))
        self._covered = self._seeded = 0
        self._edit_yield, self._new_yield = 0.8, 1.0
        self._to_edit: deque[Witness] = deque()

    def draw(self) -> Iterator[Candidate]:
        self._to_edit = deque(self.cache.written)
        while candidate := (self._edit_yield > self._new_yield and self._edit()) or self._new():
            yield candidate

    def credit(self, witness: Witness) -> Sequence[Found]:
        if witness.disputed:
            return ()
        self._covered += 1
        self._seeded += witness.seeded
        self._to_edit.extend([] if witness.seeded else [witness])
        return [Found(witness)]

    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        if candidate.edit:
            self._edit_yield += _RESPONSE * (gained - self._edit_yield)
        else:
            self._new_yield += _RESPONSE * (gained - self._new_yield)

    def is_met(self) -> bool:
        return self._covered == self._possible

    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report:
        """The refused and the failed targets are listed, and the first of the other uncovered."""
        space, candidates, size = self.space, self.candidates, len(self.space.atoms)
        suspects = [cube for cube in candidates.suspects() if space.is_possible(cube)]
        try:
            rest = all_of([space.formula, *map(space.without, suspects)])
            unsuspected = ModelCounter().count(rest, size)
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
        counts = count_statuses(targets.values())
        counts["covered"], counts["suspect"] = self._covered, self._possible - unsuspected
        counts["impossible"] = 2**size - self._possible
        counts["not reached"] = 2**size - counts.total()
        untried = (cube for cube in self._uncovered() if cube not in targets)
        most = min(_MOST_UNTRIED_LISTED, counts["suspect"] + counts["not reached"])
        with suppress(OutOfTime):
            for cube in islice(untried, most):
                is_suspect = any(map(cube.includes, suspects))
                status: TargetStatus = "suspect" if is_suspect else "not reached"
                targets[cube] = Target(show_values(space.values(cube)), status)
        listed, suspicions = list(targets.values()), self._suspicions(suspects)
        return Report(self.name, counts, listed, cases, stopped, usage, suspicions, self._seeded)

    def _new(self) -> Candidate | None:
        """The candidate that is nearest to a random assignment with few true leaves."""
        atoms, chance = self.space.atoms, self.candidates.random
        true = chance.sample(atoms, min(len(atoms) // 2, chance.randint(1, _MOST_TRUE)))
        return self.candidates.draw(self.candidates.outside_batch(), self.space.mask(true))

    def _edit(self) -> Candidate | None:
        """A candidate one clause away from the next text that has any left."""
        while self._to_edit:
            start = self._to_edit.popleft()
            if candidate := self.candidates.draw_edit(start, self.candidates.outside_batch()):
                self._to_edit.append(start)
                return candidate
        return None

    def _uncovered(self) -> Iterator[Cube]:
        space = self.space
        for _, values in paths({True: space.formula}):
            way, bits = space.cube(values), 0
            free = space.everything & ~way.mask
            for _ in range(1 << free.bit_count()):
                if way.bits | bits not in self.cache.by_bits:
                    yield space.full(way.bits | bits)
                bits = (bits - free) & free  # the next subset
