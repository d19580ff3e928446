"""Draw candidates from the logic, and block those that fail: lines 2 and 6 of Figure 4a.

The paper blocks only the assignment that failed, so it retries "genocide without violence" for
every combination of the other NLTCs. Here a failure is also blamed on the smallest sets of values
that no text has had together. A set that is blamed often enough is a suspect, and blocks every
candidate that holds it. That is never a proof: one witness clears it, and later stages retry it.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from itertools import islice
from typing import NamedTuple

from logitext.language.formulas import FALSE, Formula, Scalar
from logitext.logic.cases import case
from logitext.logic.sat import Solver, satisfiable
from logitext.logic.space import Cube, Space
from logitext.models.interface import Unknown
from logitext.solver.witnesses import Witness, WitnessCache

# One failure says little: any writer drops a clause now and then.
_LEAST_BLAME = 2


class Candidate(NamedTuple):
    """The paper's π_Z: values to write texts for. They satisfy the logic, whatever the rest are."""

    cube: Cube
    start: Witness | None = None
    """A cached text for the writer to start from."""
    edit: bool = False
    """The start is to change as little as it can."""
    target: str | None = None
    """The label of the target that it was drawn for, if the criterion lists its targets."""
    numbers: Mapping[str, Scalar] | None = None
    """Those to use, where not just any that bear out the cube's comparisons will do."""
    bounds: tuple[Formula, ...] = ()
    """What else those numbers are for: comparisons that the space lacks."""

    def distance(self, witness: Witness) -> int:
        return witness.misses(self.cube).bit_count()


class Candidates:
    def __init__(
        self, space: Space, cache: WitnessCache, rounds: int, seed: int, *, verbatim: bool
    ) -> None:
        self.space, self.cache, self.random = space, cache, random.Random(seed)
        self.verbatim = verbatim
        self.pending: set[Cube] = set()
        """The candidates of the batch that is being drawn."""
        self.tries: Counter[Cube] = Counter()
        """The failed rounds of each candidate."""
        self.most_tries = rounds
        """The paper's T."""
        self.refusals: dict[Cube, str] = {}
        self.blame: Counter[Cube] = Counter()
        self.blocked_suspects: list[Cube] = []
        self._most_blame: float = _LEAST_BLAME
        self._pass: Iterator[Candidate] = iter(())

    @property
    def is_obeyed(self) -> bool:
        """The writer is a program, and every text has been just as asked."""
        return self.verbatim and not self.tries

    # Drawing. A criterion's `order` says which of these to call next, and for which values. Z3 is
    # asked in `space.complete` and `space.nearest`; a whole assignment need only be evaluated.

    def draw(self, order: Callable[[], Iterator[Candidate]], most: int) -> list[Candidate]:
        """The next batch. It is empty once a whole pass over the targets finds nothing to try."""
        self.pending.clear()
        if not (batch := list(self._take(most))):
            self._pass = order()
        return batch or list(self._take(most))

    def exactly(self, assignment: int) -> Candidate | None:
        """This assignment, if the logic allows it, no text has it yet and it is not blocked."""
        return self._from_cache(self.space.full(assignment)) if self._is_new(assignment) else None

    def step_from(self, witness: Witness, assignment: int) -> Candidate | None:
        """The same, starting from this witness. The user's own message starts only an edit."""
        start = None if witness.seeded else witness
        return Candidate(self.space.full(assignment), start) if self._is_new(assignment) else None

    def near(self, assignment: int) -> Candidate | None:
        """The allowed assignment that is most like this one."""
        space = self.space
        allowed = assignment if space.allows(assignment) else space.complete(Cube(), assignment)
        return None if allowed is None else self.exactly(allowed)

    def least(self, cube: Cube, target: str | None = None) -> Candidate | None:
        """These values, and as few others as it takes to satisfy the logic."""
        space, nearest = self.space, self.cache.nearest(cube)
        inputs, avoided = space.decided_by(space.doc.inputs), list(self.blocked_suspects)
        near = nearest.bits if nearest else 0
        while (assignment := space.complete(cube, near, avoided)) is not None:
            least = space.enough(cube.joined(space.full(assignment).within(inputs)), assignment)
            if not self.is_blocked(least):
                return self._from_cache(least, target)
            avoided.append(least)
        return None

    def having(self, cube: Cube, target: str) -> Candidate | None:
        """The least for these values or, if that has failed, these among a random text's values."""
        if not self.is_needed(cube):
            return None
        if (least := self.least(cube, target)) or not self.cache.in_order:
            return least
        near = self.random.choice(self.cache.in_order).bits
        assignment = self.space.complete(cube, near, self.blocked_suspects)
        if assignment is None or self.is_blocked(self.space.full(assignment)):
            return None
        return self._from_cache(self.space.full(assignment), target)

    def satisfying(
        self, solver: Solver, required: list[Formula], wishes: Sequence[Formula], target: str
    ) -> Candidate | None:
        """A solution of another solver: as wished while the writer obeys, and else the plainest.

        It may be one that this batch has already.
        """
        space = self.space
        if not self.verbatim:  # Always the same plainest one might be one that it cannot write.
            wishes = self.random.sample(falses := space.literals(space.full(0)), len(falses))
        elif self.tries:
            wishes = ()
        while (assignment := space.nearest(solver, required, wishes, 0)) is not None:
            cube = space.full(assignment)
            if cube in self.pending or not self.is_blocked(cube):
                return self._from_cache(cube, target)
            required = [*required, space.without(cube)]
        return None

    def remaining(self) -> Iterator[Candidate]:
        """Every new assignment, depth first, without the branches that are ruled out or suspect."""
        atoms, branches = self.space.atoms, [(self.space.formula, Cube())]
        while branches:
            rest, cube = branches.pop()
            if rest is FALSE or self.is_suspect(cube) or not satisfiable(rest):
                continue
            place = cube.mask.bit_length()
            if place < len(atoms):
                for value in (True, False):
                    choice = Cube(1 << place, value << place)
                    branches.append((case(rest, atoms[place], value), cube.joined(choice)))
            elif candidate := self.exactly(cube.bits):
                yield candidate

    def is_needed(self, cube: Cube) -> bool:
        """No candidate of this batch has these values, and no suspect blocks them."""
        return not any(other.includes(cube) for other in self.pending) and not self.is_suspect(cube)

    def _take(self, most: int) -> Iterator[Candidate]:
        for candidate in islice(self._pass, most):
            self.pending.add(candidate.cube)
            yield candidate

    def _from_cache(self, cube: Cube, target: str | None = None) -> Candidate:
        return Candidate(cube, self.cache.nearest(cube), target=target)

    def _is_new(self, assignment: int) -> bool:
        return (
            assignment not in self.cache.by_bits
            and self.space.allows(assignment)
            and not self.is_blocked(self.space.full(assignment))
        )

    # Blocking.

    def block(self, candidate: Candidate, instead: Witness | Unknown) -> None:
        """Count a failed round against the candidate, and against the values that are to blame."""
        cube, has_text = candidate.cube, isinstance(instead, Witness)
        if isinstance(instead, Unknown) and instead.refused:
            self.refusals[cube] = instead.cause
        else:
            self.tries[cube] += 1
            wrong = instead.misses(cube) if isinstance(instead, Witness) else cube.mask
            for values in self.cache.never_together(cube, wrong):
                # With no text to go by, a value that was never seen points at the writer.
                if has_text or values.mask.bit_count() > 1:
                    self.blame[values] += 1
                    if self.blame[values] == self._most_blame and self._may_block(values):
                        self.blocked_suspects.append(values)

    def clear_blame(self, witness: Witness) -> None:
        """A text that has a set of values shows that they can come together."""
        if cleared := [cube for cube in self.blame if witness.bits & cube.mask == cube.bits]:
            for cube in cleared:
                del self.blame[cube]
            self.blocked_suspects = [cube for cube in self.blocked_suspects if cube in self.blame]

    def stages(self, suite: Sized) -> Iterator[None]:
        """Raise the limits on blame and tries, for as long as that makes the suite grow."""
        for most_blame in self._limits_on_blame(suite):
            self._most_blame, self._pass = most_blame, iter(())
            blamed = (cube for cube, blame in self.blame.items() if blame >= most_blame)
            self.blocked_suspects = list(filter(self._may_block, blamed))
            yield

    @property
    def is_last_stage(self) -> bool:
        """Suspects block nothing any more."""
        return self._most_blame == math.inf

    def suspects(self) -> list[Cube]:
        """The smallest sets that are worth reporting, most blamed first."""
        blamed = [cube for cube, blame in self.blame.most_common() if blame >= _LEAST_BLAME]
        return [c for c in blamed if not any(c != part and c.includes(part) for part in blamed)]

    def is_suspect(self, cube: Cube) -> bool:
        mask, bits = cube
        suspects = self.blocked_suspects
        return any(bits & part == values and mask & part == part for part, values in suspects)

    def is_blocked(self, cube: Cube) -> bool:
        is_exhausted = self.tries[cube] >= self.most_tries or cube in self.refusals
        return is_exhausted or cube in self.pending or self.is_suspect(cube)

    def _may_block(self, values: Cube) -> bool:
        """Blocking false values alone would have a language model add a clause to every text."""
        return bool(values.bits) or self.verbatim

    def _limits_on_blame(self, suite: Sized) -> Iterator[float]:
        yield _LEAST_BLAME
        yield max(_LEAST_BLAME, self.most_tries)
        size = 0
        while len(suite) > size:
            size, self.most_tries = len(suite), 3 * self.most_tries
            yield self.most_tries
        yield math.inf
