"""Z3 draws candidates and takes their blocking clauses: lines 2 and 6 of Figure 4a.

The paper blocks only the assignment that failed, so it retries "genocide without violence" for
every combination of the other NLTCs. Here a failure is also blamed on the smallest sets of values
that no text has had together. A set that is blamed often enough is a *suspect*, and is blocked too.
Failing to write a text proves nothing, so such blocks hold only under assumptions: a witness that
has the values lifts one, and each later stage of the search lifts more.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from typing import NamedTuple

from logitext.language.formulas import Formula, Scalar, all_of, at_least, variable
from logitext.logic.sat import Solver
from logitext.logic.space import Cube, Space, single_bits
from logitext.models.interface import Unknown
from logitext.solver.witnesses import Witness, WitnessCache

# A writer that misses half the time would miss this often in a row once in a thousand tries.
LEAST_EVIDENCE = 10
# The assumption that switches on the blocking clause of every assignment that has a text.
_ONLY_NEW = variable("only new assignments")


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
    """One incremental Z3 solver, with the logic and with every block of a search."""

    def __init__(self, space: Space, cache: WitnessCache, rounds: int, seed: int) -> None:
        self.space, self.cache, self.random = space, cache, random.Random(seed)
        self.batch: list[Candidate] = []
        """Those that are drawn and not yet tried."""
        self.tries: Counter[Cube] = Counter()
        """The failed rounds of each candidate."""
        self.most_tries = rounds
        """The paper's T."""
        self.refusals: dict[Cube, str] = {}
        self.blame: Counter[Cube] = Counter()
        self._most_blame: float = rounds
        self._z3 = Solver(space.formula)
        self._stage = variable("stage 0")
        """The assumption that switches on the blocks of the candidates that are out of tries."""
        self._suspects: dict[Cube, Formula] = {}
        """The blocking clause of each suspect that is set aside. Each is an assumption."""

    def draw(self, required: Formula, near: int = 0, *, new: bool = True) -> Candidate | None:
        """An unblocked candidate for a new text, as like `near` as it can be; `None` if none is.

        Unless it must be `new`, it may be an assignment that has a text already.
        """
        cube = self._solve(required, self.space.full(near), new)
        return None if cube is None else Candidate(cube, self.cache.nearest(cube))

    def draw_least(self, values: Cube) -> Candidate | None:
        """A candidate with these values, and with as few others as satisfy the logic.

        Once the last stage is reached, it has all the others too, as that may help the writer.
        """
        space = self.space
        drawn = self.draw(all_of(space.literals(values)))
        if drawn is None or self.is_last_stage:
            return drawn
        inputs = drawn.cube.within(space.decided_by(space.doc.inputs))
        cube = space.enough(values.joined(inputs), drawn.cube.bits)
        return Candidate(cube, self.cache.nearest(cube))

    def draw_edit(self, start: Witness, required: Formula, changes: int = 1) -> Candidate | None:
        """An unblocked candidate that so many changes to this text can reach, if there is one."""
        values = self.space.full(start.bits)
        same = [(1, each) for each in self.space.literals(values)]
        cube = self._solve(required & at_least(len(same) - changes, same), values, True, adds=True)
        return None if cube is None else Candidate(cube, start, edit=True)

    def _solve(self, required: Formula, near: Cube, new: bool, adds: bool = False) -> Cube | None:
        """Line 2. A new text is easiest with few clauses, and an edit if it `adds` one."""
        bits = list(self.space.literal)
        self.random.shuffle(bits)
        bits.sort(key=lambda bit: (near.bits & bit != 0) != adds)
        wishes = [self.space.literal[bit][near.bits & bit != 0] for bit in bits]
        blocks = [self._stage, *self._suspects.values(), *([_ONLY_NEW] if new else [])]
        if (kept := self._z3.prefer([required], wishes, assumed=blocks)) is None:
            return None
        changed = sum(bit for bit, is_kept in zip(bits, kept, strict=True) if not is_kept)
        return self.space.full(near.bits ^ changed)

    def is_in_batch(self, values: Cube) -> bool:
        return any(each.cube.includes(values) for each in self.batch)

    def outside_batch(self) -> Formula:
        return all_of(self.space.without(each.cube) for each in self.batch)

    def block_found(self, witness: Witness) -> None:
        """Block a new witness's assignment, and clear each set of values that it shows together."""
        self._z3.require(~_ONLY_NEW | self.space.without(self.space.full(witness.bits)))
        for values in [each for each in self.blame if each.holds_in(witness.bits)]:
            del self.blame[values]
            self._suspects.pop(values, None)

    def block_failed(self, candidate: Candidate, instead: Witness | Unknown) -> None:
        """Line 6. Count a failed round against the candidate, and against the values to blame."""
        cube, has_text = candidate.cube, isinstance(instead, Witness)
        if isinstance(instead, Unknown) and instead.refused:
            self.refusals[cube] = instead.cause
            self._z3.require(self.space.without(cube))  # Asking again would be working around it.
            return
        self.tries[cube] += 1
        self._block_if_out_of_tries(cube)
        wrong = instead.misses(cube) if isinstance(instead, Witness) else cube.mask
        for unseen in self.cache.never_together(cube, wrong):
            # With no text to go by, a value that was never seen points at the writer.
            if has_text or unseen.mask.bit_count() > 1:
                # A clause that comes unasked may only follow from one that was asked for.
                causes = [] if unseen.bits else list(map(cube.within, single_bits(cube.bits)))
                for values in map(unseen.joined, causes or [Cube()]):
                    self.blame[values] += 1
                    self._block_if_suspect(values)

    def stages(self, suite: Sized) -> Iterator[None]:
        """Triple the limits on tries and blame while the suite grows; then lift the suspects."""
        yield
        size = 0
        while len(suite) > size:
            size, self.most_tries = len(suite), 3 * self.most_tries
            self._begin_stage(self.most_tries)
            yield
        self._begin_stage(math.inf)
        yield

    @property
    def is_last_stage(self) -> bool:
        return self._most_blame == math.inf

    def suspects(self) -> list[Cube]:
        """The smallest sets with evidence enough to report, most blamed first."""
        blamed = [cube for cube, blame in self.blame.most_common() if blame >= LEAST_EVIDENCE]
        return [c for c in blamed if not any(c != part and c.includes(part) for part in blamed)]

    def _begin_stage(self, most_blame: float) -> None:
        self._z3.require(~self._stage)
        self._stage, self._most_blame = variable(f"stage {most_blame}"), most_blame
        self._suspects.clear()
        for cube in self.tries:
            self._block_if_out_of_tries(cube)
        for values in self.blame:
            self._block_if_suspect(values)

    def _block_if_out_of_tries(self, cube: Cube) -> None:
        """Line 9 of Figure 4b. A partial candidate stops blocking whole ones in the last stage."""
        is_lifted = self.is_last_stage and cube.mask != self.space.everything
        if self.tries[cube] >= self.most_tries and not is_lifted:
            self._z3.require(~self._stage | self.space.without(cube))

    def _block_if_suspect(self, values: Cube) -> None:
        """Blocking false values alone would have the writer add a clause to every text."""
        if values.bits and self.blame[values] >= self._most_blame:
            self._suspects[values] = self.space.without(values)
