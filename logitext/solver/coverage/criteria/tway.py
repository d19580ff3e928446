"""`pairwise`: every combination of values of every two leaves, or of every t."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, count, product
from math import comb

from logitext.classifying.explanation import show_values
from logitext.logic.deadline import check_time
from logitext.logic.space import Cube, single_bits
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.cubes import Cubes, require_listable
from logitext.solver.nlsolver import Round


class TWay(Cubes):
    """Packs many combinations into each message, and fewer once the writer starts to miss."""

    def __init__(self, candidates: Candidates, strength: int) -> None:
        space = candidates.space
        self.name = "pairwise" if strength == 2 else f"{strength}-way"
        self._strength = size = min(strength, len(space.atoms))
        require_listable(self.name, comb(len(space.atoms), size) * 2**size)
        settings = (
            dict(zip(atoms, values, strict=True))
            for atoms in combinations(space.atoms, size)
            if check_time()
            for values in product((True, False), repeat=size)
        )
        super().__init__(candidates, {show_values(each): space.cube(each) for each in settings})
        self._most_values = len(space.atoms)
        """How many to ask for at once."""

    def order(self) -> Iterator[Candidate]:
        candidates = self.candidates
        if self._strength == 2 and not self.cache.in_order:
            for row in _optimal_rows(len(self.space.atoms)):
                if candidates.tries:
                    break
                if (near := candidates.near(row)) and any(map(near.cube.includes, self._needed())):
                    yield near
        for label, cube in sorted(self._open.items(), key=lambda item: self._tries[item[0]]):
            if self._is_worth_trying(label) and candidates.is_needed(cube):
                packed = cube if self._tries[label] > 1 else self._pack(cube)
                if candidate := candidates.having(packed, label) or candidates.having(cube, label):
                    yield candidate

    def review(self, round_: Round, *, gained: bool) -> None:
        super().review(round_, gained=gained)
        fewer = max(self._strength, round_.candidate.cube.mask.bit_count() * 2 // 3)
        self._most_values = self._most_values + 1 if round_.hit else fewer

    def _needed(self) -> Iterator[Cube]:
        return filter(self.candidates.is_needed, self._open.values())

    def _pack(self, cube: Cube) -> Cube:
        """Add values one by one, each time the one that promises most open combinations."""
        holding: defaultdict[Cube, list[Cube]] = defaultdict(list)
        for other in self._needed():
            for bit in single_bits(other.mask):
                holding[other.within(bit)].append(other)

        def promise(value: Cube) -> int:
            return sum(
                1 << (other.mask & cube.mask).bit_count()
                for other in holding[value]
                if not (other.bits ^ cube.bits) & other.mask & cube.mask
            )

        for bit in dict.fromkeys(v.mask for v in sorted(holding, key=lambda v: -len(holding[v]))):
            check_time()
            if cube.mask.bit_count() >= self._most_values:
                break
            promises = {value: promise(value) for value in (Cube(bit, 0), Cube(bit, bit))}
            for value in sorted(filter(promises.get, promises), key=lambda v: -promises[v]):
                wider = cube.joined(value)
                if (
                    not cube.mask & bit
                    and self.space.is_possible(wider)
                    and not self.candidates.is_suspect(wider)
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
