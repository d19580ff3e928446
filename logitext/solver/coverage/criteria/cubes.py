"""Criteria whose every target is a set of values that some message must have."""

from collections.abc import Iterator, Sequence

from logitext.classifying.explanation import show, show_values
from logitext.errors import InputError
from logitext.logic.cases import count_ways
from logitext.logic.regions import paths
from logitext.logic.space import Cube
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Found, Listed
from logitext.solver.witnesses import Witness

MAX_TARGETS = 250_000


class Cubes(Listed[Cube]):
    def order(self) -> Iterator[Candidate]:
        for label, cube in list(self._open.items()):
            if self._is_worth_trying(label) and (candidate := self.candidates.having(cube, label)):
                yield candidate

    def has_use_for(self, witness: Witness) -> bool:
        meets = (cube.holds_in(witness.bits) for cube in self._open.values())
        return super().has_use_for(witness) and any(meets)

    def credit(self, witness: Witness) -> Sequence[Found]:
        if not super().has_use_for(witness):
            return ()
        met = tuple(label for label, cube in self._open.items() if cube.holds_in(witness.bits))
        for label in met:
            self._cover(label, witness)
        return [Found(witness, met)] if met else ()

    def _impossible(self) -> Iterator[str]:
        targets = list(self._open.items())
        return (label for label, cube in targets if not self.space.is_possible(cube))

    def _obstacles(self, target: Cube, suspects: Sequence[Cube]) -> list[Cube]:
        inside = list(filter(target.includes, suspects))
        return inside[:1] or self._in_the_way(self.space.solver, target, suspects)


class EveryRegion(Cubes):
    """`regions`: one message for each way in which an output is decided."""

    name = "regions"

    def __init__(self, candidates: Candidates) -> None:
        space, doc = candidates.space, candidates.space.doc
        outputs = [
            {f"{name}={show(v)}": when for v, when in zip(doc.options(name), whens, strict=True)}
            for name, whens in space.outputs.items()
        ]
        require_listable(self.name, sum(count_ways(f) for each in outputs for f in each.values()))
        targets = {
            f"{verdict}: {show_values(way) or 'always'}": space.cube(way)
            for verdicts in outputs
            for verdict, way in sorted(paths(verdicts), key=lambda p: list(verdicts).index(p[0]))
        }
        super().__init__(candidates, targets)


def require_listable(criterion: str, targets: int) -> None:
    if targets > MAX_TARGETS:
        raise InputError(
            f"`{criterion}` has {targets:,} targets here, and the limit is {MAX_TARGETS:,}; "
            "`mcdc` has one for each leaf and output"
        )
