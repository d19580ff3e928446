"""Any one message that has the given values: what `check` looks for."""

from collections.abc import Iterator

from logitext.solver.coverage.criteria.criterion import Aim
from logitext.solver.coverage.criteria.every import Every
from logitext.solver.coverage.space import Cube


class AnyOne(Every):
    """Asks the writer for as little as will do, and for whole assignments only as a last resort."""

    def is_met(self) -> bool:
        return self._covered > 0

    def aims(self) -> Iterator[Aim]:
        if self.experience.trusts_nothing:
            yield from super().aims()
        elif way := self._way_to(Cube()):
            yield self._aim(way)
