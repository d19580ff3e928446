"""`pairwise`: every combination of values of every two leaves, or of every t."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, count, product
from math import comb

from logitext.logic.space import Cube, Space, single_bits
from logitext.solver.coverage.criteria.criterion import Aim
from logitext.solver.coverage.criteria.cubes import Cubes, require_listable
from logitext.solver.explanation import show_values


class TWay(Cubes):
    """Packs many combinations into each message, and fewer once the writer starts to miss."""

    def __init__(self, space: Space, seed: int, strength: int) -> None:
        self.name = "pairwise" if strength == 2 else f"{strength}-way"
        self._strength = size = min(strength, len(space.atoms))
        require_listable(self.name, comb(len(space.atoms), size) * 2**size)
        settings = (
            dict(zip(atoms, values, strict=True))
            for atoms in combinations(space.atoms, size)
            for values in product((True, False), repeat=size)
        )
        super().__init__(space, seed, ((show_values(each), space.cube(each)) for each in settings))
        self._ambition = len(space.atoms)
        """The most values to ask for at once."""

    def review(self, aim: Aim, *, hit: bool, gained: bool) -> None:
        super().review(aim, hit=hit, gained=gained)
        asked = aim.cube.mask.bit_count()
        self._ambition = self._ambition + 1 if hit else max(self._strength, asked * 2 // 3)

    def aims(self) -> Iterator[Aim]:
        experience = self.experience
        if self._strength == 2 and not experience.witnesses.in_order:
            for row in _optimal_rows(len(self.space.atoms)):
                if experience.tries or (assignment := self.space.complete(Cube(), row)) is None:
                    break
                whole = self.space.full(assignment)
                adds = any(cube.holds_in(assignment) for cube in self._unplanned())
                if adds and experience.may_try(whole):
                    yield self._aim(whole)
        for goal in sorted(self._open, key=lambda goal: goal.tries):
            cube = self._cubes[goal]
            if self._is_worth_trying(goal) and self._is_unplanned(cube):
                packed = cube if goal.tries > 1 else self._pack(cube)
                if aim := self._aim_at(goal, packed) or self._aim_at(goal, cube):
                    yield aim

    def _is_unplanned(self, cube: Cube) -> bool:
        planned = any(aimed.within(cube.mask) == cube for aimed in self.experience.under_way)
        return not planned and not self.experience.is_put_off(cube)

    def _unplanned(self) -> Iterator[Cube]:
        return filter(self._is_unplanned, map(self._cubes.__getitem__, self._open))

    def _pack(self, cube: Cube) -> Cube:
        """Add values one by one, each time the one that promises most open combinations."""
        holding: defaultdict[Cube, list[Cube]] = defaultdict(list)
        for other in self._unplanned():
            for bit in single_bits(other.mask):
                holding[other.within(bit)].append(other)

        def promise(value: Cube) -> int:
            return sum(
                1 << (other.mask & cube.mask).bit_count()
                for other in holding[value]
                if not (other.bits ^ cube.bits) & other.mask & cube.mask
            )

        for bit in dict.fromkeys(v.mask for v in sorted(holding, key=lambda v: -len(holding[v]))):
            if cube.mask.bit_count() >= self._ambition:
                break
            promises = {value: promise(value) for value in (Cube(bit, 0), Cube(bit, bit))}
            for value in sorted(filter(promises.get, promises), key=lambda v: -promises[v]):
                wider = cube.joined(value)
                if (
                    not cube.mask & bit
                    and self.space.is_possible(wider)
                    and not self.experience.is_put_off(wider)
                ):
                    cube = wider
        return cube


def _optimal_rows(atoms: int) -> list[int]:
    """The fewest rows that show all pairs of free atoms, after Kleitman and Spencer.

    The first row is all false. Each atom is true in its own set of just over half of the others:
    any two such sets overlap, and neither holds the other.
    """
    rows = next(n for n in count(4) if comb(n - 1, (n + 1) // 2) >= atoms)
    sets = list(zip(range(atoms), combinations(range(1, rows), (rows + 1) // 2), strict=False))
    return [sum(1 << atom for atom, true_in in sets if row in true_in) for row in range(rows)]
