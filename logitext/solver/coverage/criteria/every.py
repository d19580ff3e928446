"""`all`: one message for every assignment that the logic allows."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from logitext.language.formulas import FALSE, all_of
from logitext.logic.cases import case, count
from logitext.logic.sat import satisfiable
from logitext.logic.space import Cube, Space, single_bits
from logitext.solver.coverage.criteria.criterion import Account, Aim, Criterion, Found
from logitext.solver.coverage.criteria.joins import Joins
from logitext.solver.coverage.report import Fate, Target
from logitext.solver.coverage.witnesses import Witness
from logitext.solver.explanation import show_values

# How fast the estimate of a level's yield follows the latest attempts.
_RESPONSE = 0.15
# A writer that misses tends to drop a clause, and so lands on a lighter assignment. Taking the
# heavy ones first leaves those for it to land on; this is what a true leaf is worth in yield.
_HEAVY_FIRST = 0.1
# A short message cannot say much more than this at once.
_MOST_TRUE_IN_A_LEAP = 5
# A text reads better if it is written whole, so a writer that hits this often is left to it.
_FEW_HITS = 0.25
# A join is only judged, so it takes about this share of the time of a text that is also written.
_JOIN_COST = 0.6


class Every(Criterion):
    """Steps from the texts that we have, or leaps away from them, whichever has lately paid best.

    A good writer hits its steps. A weak one keeps falling back on the same few assignments, and
    finds more by aiming far off, or by having its texts joined. What none of these reaches is found
    by walking the whole space.
    """

    name = "all"
    uses_spare_texts = True

    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._possible = count(space.formula, len(space.atoms))
        self._covered = self._seeded = 0
        self._leaps: set[Cube] = set()
        self._joins: Joins | None = None
        self._steps_yield, self._leaps_yield, self._joins_yield = 1.0, 0.8, 1.0
        self._hit_rate = 1.0
        self._yields: defaultdict[int, float] = defaultdict(lambda: 1.0)
        """By level, which is the number of true atoms: the share of attempts that gained."""

    def allow_joins(self, variable: str, admit: Callable[[str], bool]) -> None:
        self._joins = Joins(self.space, self.experience, variable, admit)

    def is_met(self) -> bool:
        return self._covered == self._possible

    def see(self, witness: Witness) -> Sequence[Found]:
        if self._joins:
            self._joins.add(witness)
        return super().see(witness)

    def credit(self, witness: Witness) -> Sequence[Found]:
        if not self.space.allows(witness.bits):
            return ()
        self._covered += 1
        self._seeded += witness.seeded
        return [Found(witness, ())]

    def review(self, aim: Aim, *, hit: bool, gained: bool) -> None:
        if self._joins and aim.joined:
            self._joins.review(gained=gained)
            self._joins_yield += _RESPONSE * (gained - self._joins_yield)
            return
        if aim.cube.mask != self.space.everything:
            return
        if aim.cube not in self.experience.refusals:  # Those are not to be worked around.
            self._hit_rate += _RESPONSE * (hit - self._hit_rate)
        if aim.cube in self._leaps:
            self._leaps.remove(aim.cube)
            self._leaps_yield += _RESPONSE * (gained - self._leaps_yield)
        else:
            level = aim.cube.bits.bit_count()
            self._yields[level] += _RESPONSE * (gained - self._yields[level])
            self._steps_yield += _RESPONSE * (gained - self._steps_yield)

    def aims(self) -> Iterator[Aim]:
        witnesses = self.experience.witnesses
        levels: defaultdict[int, deque[tuple[Witness, int]]] = defaultdict(deque)
        """The witnesses next to each level, with the atoms whose change leads there."""
        taken, walk = 0, self._walk()
        while True:
            for witness in witnesses.in_order[taken:]:
                level = witness.bits.bit_count()
                levels[level + 1].append((witness, self.space.everything & ~witness.bits))
                levels[level - 1].append((witness, witness.bits))
            taken = len(witnesses.in_order)
            leap_first = not taken or self._leaps_yield > self._steps_yield
            join_first = self._joins_yield / _JOIN_COST >= max(self._steps_yield, self._leaps_yield)
            aim = (
                (self._join() if join_first else None)
                or (self._leap() if leap_first else None)
                or self._neighbour(levels)
                or self._join()
            )
            if aim is None and (assignment := next(walk, None)) is not None:
                aim = self._aim(self.space.full(assignment))
            if aim is None:
                return
            yield aim

    def _join(self) -> Aim | None:
        return self._joins.aim() if self._joins and self._hit_rate < _FEW_HITS else None

    def _leap(self) -> Aim | None:
        space = self.space
        size = min(len(space.atoms) // 2, _MOST_TRUE_IN_A_LEAP)
        near = space.mask(self._random.sample(space.atoms, size))
        assignment = near if self._is_wanted(near) else space.complete(Cube(), near)
        if assignment is None or not self._is_wanted(assignment):
            return None
        self._leaps.add(space.full(assignment))
        return self._aim(space.full(assignment))

    def _neighbour(self, levels: dict[int, deque[tuple[Witness, int]]]) -> Aim | None:
        while levels:
            level = max(levels, key=lambda level: self._yields[level] + _HEAVY_FIRST * level)
            queue = levels[level]
            while queue:
                witness, changes = queue.popleft()
                for bit in self._rotated(changes):
                    changes ^= bit
                    if self._is_wanted(witness.bits ^ bit):
                        queue.append((witness, changes))
                        start = None if witness.seeded else witness
                        return Aim(self.space.full(witness.bits ^ bit), start)
            del levels[level]
        return None

    def _rotated(self, mask: int) -> Iterator[int]:
        """Its bits from a random place on, so that no atom is always the first to change."""
        low = (1 << self._random.randrange(len(self.space.atoms) + 1)) - 1
        yield from single_bits(mask & ~low)
        yield from single_bits(mask & low)

    def _is_wanted(self, assignment: int) -> bool:
        return (
            assignment not in self.experience.witnesses.by_bits
            and self.space.allows(assignment)
            and self.experience.may_try(self.space.full(assignment))
        )

    def _walk(self) -> Iterator[int]:
        """Depth first, leaving out whole branches that the logic or a suspicion rules out."""
        atoms = self.space.atoms
        pending = [(self.space.formula, Cube())]
        while pending:
            rest, cube = pending.pop()
            if rest is FALSE or self.experience.is_put_off(cube) or not satisfiable(rest):
                continue
            place = cube.mask.bit_length()
            if place < len(atoms):
                for value in (True, False):
                    choice = Cube(1 << place, value << place)
                    pending.append((case(rest, atoms[place], value), cube.joined(choice)))
            elif self._is_wanted(cube.bits):
                yield cube.bits

    def account(self, *, cut_short: bool) -> Account:
        space, experience = self.space, self.experience
        suspects = [cube for cube in experience.suspects() if space.is_possible(cube)]
        unsuspected = all_of([space.formula, *map(space.without, suspects)])
        counts: Counter[Fate] = Counter({"covered": self._covered})
        counts["impossible"] = 2 ** len(space.atoms) - self._possible
        counts["suspect"] = self._possible - count(unsuspected, len(space.atoms))

        targets = []
        for cube in {**experience.tries, **experience.refusals}:
            if cube.mask != space.everything or cube.bits in experience.witnesses.by_bits:
                continue
            is_suspect = any(suspect.holds_in(cube.bits) for suspect in suspects)
            label, refusal = show_values(space.values(cube)), experience.refusals.get(cube)
            given_up = experience.tries[cube] >= experience.patience or not cut_short
            if refusal:
                counts["suspect"] -= is_suspect
                targets.append(Target(label, "refused", cause=refusal))
            elif given_up and not is_suspect and space.allows(cube.bits):
                targets.append(Target(label, "failed"))
        counts.update(target.fate for target in targets)
        counts["not reached"] = 2 ** len(space.atoms) - counts.total()
        return Account(counts, self._seeded, targets, suspects)
