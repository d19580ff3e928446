"""Criteria whose every target is a set of values that some message must have."""

from collections.abc import Iterable, Iterator, Sequence

from logitext.errors import InputError
from logitext.logic.cases import count_ways
from logitext.logic.regions import paths
from logitext.logic.space import Cube, Space
from logitext.solver.coverage.criteria.criterion import Aim, Found, Goal, Listed, in_the_way
from logitext.solver.coverage.witnesses import Witness
from logitext.solver.explanation import show, show_values

MAX_TARGETS = 250_000


class Cubes(Listed):
    def __init__(self, space: Space, seed: int, targets: Iterable[tuple[str, Cube]]) -> None:
        self._cubes = {Goal(label, space.is_possible(cube)): cube for label, cube in targets}
        super().__init__(space, seed, list(self._cubes))

    def credit(self, witness: Witness) -> Sequence[Found]:
        if not self.space.allows(witness.bits):
            return ()
        met = [goal for goal in self._open if self._cubes[goal].holds_in(witness.bits)]
        for goal in met:
            goal.covered_by = (witness,)
            del self._open[goal]
        return [Found(witness, tuple(goal.label for goal in met))] if met else ()

    def aims(self) -> Iterator[Aim]:
        for goal in list(self._open):
            if self._is_worth_trying(goal) and (aim := self._aim_at(goal, self._cubes[goal])):
                yield aim

    def _aim_at(self, goal: Goal, cube: Cube) -> Aim | None:
        space, experience = self.space, self.experience
        if experience.is_put_off(cube) or any(
            c.within(cube.mask) == cube for c in experience.under_way
        ):
            return None
        if way := self._way_to(cube):
            return self._aim(way, goal)
        # Asking for the least has failed. It may need company: try it among another text's values.
        if witnesses := experience.witnesses.in_order:
            assignment = space.complete(
                cube, self._random.choice(witnesses).bits, experience.put_off
            )
            if assignment is not None and experience.may_try(space.full(assignment)):
                return self._aim(space.full(assignment), goal)
        return None

    def _obstacles(self, goal: Goal, suspects: Sequence[Cube]) -> list[Cube]:
        cube = self._cubes[goal]
        inside = [suspect for suspect in suspects if cube.within(suspect.mask) == suspect]
        bans = {self.space.without(suspect): suspect for suspect in suspects}
        return inside[:1] or in_the_way(self.space.solver, self.space.literals(cube), bans)


class Regions(Cubes):
    """`regions`: one message for each way in which an output is decided."""

    name = "regions"

    def __init__(self, space: Space, seed: int) -> None:
        doc = space.doc
        outputs = [
            {f"{name}={show(value)}": space.when(name, value) for value in doc.options(name)}
            for name in doc.outputs
        ]
        require_listable(self.name, sum(count_ways(f) for each in outputs for f in each.values()))
        targets = (
            (f"{verdict}: {show_values(way) or 'always'}", space.cube(way))
            for verdicts in outputs
            for verdict, way in sorted(paths(verdicts), key=lambda p: list(verdicts).index(p[0]))
        )
        super().__init__(space, seed, targets)


def require_listable(criterion: str, targets: int) -> None:
    if targets > MAX_TARGETS:
        raise InputError(
            f"`{criterion}` has {targets:,} targets here, and the limit is {MAX_TARGETS:,}; "
            "`mcdc` has one for each leaf and output"
        )
