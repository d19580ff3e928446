"""Mutation analysis: which small mistakes in the logic would change a verdict of a suite.

No model takes part. Each case keeps the values that it was judged to have.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse

from logitext.language.diagnostics import Mistake
from logitext.language.formulas import FALSE, TRUE, Comparison, Formula, Values, any_of, difference
from logitext.language.loading import resolve_again
from logitext.language.mutants import Mutant, mutants_of
from logitext.logic.deadline import OutOfTime, check_time, within
from logitext.logic.sat import satisfiable
from logitext.logic.space import Space, evaluate
from logitext.solver.witnesses import Witness

_MOST_SHOWN = 5


@dataclass(frozen=True, slots=True)
class MutationScore:
    """A mistake that no allowed message could show is not counted at all."""

    caught: Mapping[Mutant, int]
    """With the number of the first case whose verdict it would change."""
    missed: Sequence[Mutant]
    unchecked: int
    """The mistakes that there was no time for. They count against the suite."""

    @property
    def total(self) -> int:
        return len(self.caught) + len(self.missed) + self.unchecked

    @property
    def share(self) -> float:
        return len(self.caught) / self.total if self.total else 1.0

    def __str__(self) -> str:
        percent = 100 * len(self.caught) // self.total if self.total else 100
        lines = [
            f"the suite would catch {len(self.caught):,} of {self.total:,} small mistakes in the "
            f"logic ({percent}%)"
            + (f"; there was no time to check {self.unchecked:,}" if self.unchecked else "")
        ]
        lines += [f"  it would miss {mutant}" for mutant in self.missed[:_MOST_SHOWN]]
        if len(self.missed) > _MOST_SHOWN:
            lines.append(f"  and {len(self.missed) - _MOST_SHOWN:,} more")
        return "\n".join(lines)


def label_of(mutant: Mutant) -> str:
    """Return the label of a case that is there to catch this mutant."""
    return f"catches {mutant}"


class Mutation:
    """The mutants of a policy, over the assignments of a space."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._resolver = resolve_again(space.doc.source, space.doc.used)
        self.mutants = mutants_of(self._resolver)
        self.difference = cache(self._difference)
        self.exposing = cache(self._exposing)

    def catches(self, cases: Sequence[Values]) -> Callable[[Mutant], int]:
        """Return a function from a mutant to the column of the cases whose verdict it changes."""
        known: dict[Formula, int] = {}

        def read(atom: Formula) -> int:
            if isinstance(atom, Comparison):
                return sum(1 << n for n, case in enumerate(cases) if atom.at(case) is TRUE)
            return sum(1 << n for n, case in enumerate(cases) if case.get(atom.reads[0]))

        return lambda mutant: evaluate(self.difference(mutant), read, (1 << len(cases)) - 1, known)

    def values_of(self, witness: Witness) -> Values:
        return {**self._space.values(self._space.full(witness.bits)), **witness.numbers}

    def score(self, suite: Sequence[Witness], seconds: float) -> MutationScore:
        caught, missed, settled = {}, [], 0
        with suppress(OutOfTime), within(seconds):
            catching = self.catches(list(map(self.values_of, suite)))
            for mutant in self.mutants:
                if column := catching(mutant):
                    caught[mutant] = (column & -column).bit_length()
            for mutant in filterfalse(caught.__contains__, self.mutants):
                missed += [mutant] if self.exposing(mutant) else []
                settled += 1
        return MutationScore(caught, missed, len(self.mutants) - len(caught) - settled)

    def _exposing(self, mutant: Mutant) -> Formula | None:
        """Return when an allowed case catches it; `None` if none can."""
        formula = self._space.required & self.difference(mutant)
        return formula if satisfiable(formula) else None

    def _difference(self, mutant: Mutant) -> Formula:
        """Return when the mutant changes a verdict, over the atoms that are free."""
        check_time()
        doc = self._space.doc
        try:
            outputs = self._resolver.outputs_with(mutant.definition, doc)
        except Mistake:  # The author would have been shown it, so no test needs to.
            return FALSE
        differs = any_of(difference(doc.formula(*case), when) for case, when in outputs.items())
        return differs.given(self._space.fixed)
