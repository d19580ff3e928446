"""Mutation analysis: which small mistakes in the logic would change a verdict of a suite.

No model takes part. Each case keeps the values that it was judged to have.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from itertools import filterfalse

from logitext.language.formulas import TRUE, Comparison, Formula, Values, any_of, parts_of, variable
from logitext.language.mutants import Mutant, Mutator
from logitext.language.observations import TooEntangled, unsure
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
    """What a case is for, if it is for this."""
    return f"catches {mutant}"


class Mutation:
    """The mutants of a policy, over the assignments of a space."""

    def __init__(self, space: Space) -> None:
        mutator, doc = Mutator(space.doc), space.doc
        if mutator.diagnostics:  # A mutant of a choice can have an option that its type forbids.
            mutator = Mutator(doc, mutates_choices=False)
        # Naming each part can take a sum past the limit of its conditions. Then nothing is known.
        self._is_known = not mutator.diagnostics
        self.mutants = mutator.mutants if self._is_known else []
        self._space, self._parts, self._doubted = space, mutator.formulas, mutator.doubted
        self._doubts = {each.leaf: variable(name) for name, each in doc.doubts.items()}
        # The last option of an output is whatever the others leave.
        self._verdicts = [
            doc.claim(name, o) for name in doc.outputs for o in doc.options(name)[:-1]
        ]
        self._reads = {
            name: {atom for part in parts_of(self._doubted.get(name, [f])) for atom in part.reads}
            for name, f in self._parts.items()
        }
        self._order = [n for n in TopologicalSorter(self._reads).static_order() if n in self._parts]
        self._meanings: dict[str, Formula] = {}
        """Each named part, over atoms."""
        for name in self._order:
            self._meanings[name] = self._parts[name].replace(self._meanings)
        self.difference = cache(self._difference)
        self.exposing = cache(self._exposing)

    def catches(self, cases: Sequence[Values]) -> Callable[[Mutant], int]:
        """For a mutant, the column of the cases whose verdict it changes."""
        known: dict[Formula, int] = {}

        def read(atom: Formula) -> int:
            if isinstance(atom, Comparison):
                return sum(1 << n for n, case in enumerate(cases) if atom.at(case) is TRUE)
            return sum(1 << n for n, case in enumerate(cases) if case.get(atom.reads[0]))

        return lambda mutant: evaluate(self.difference(mutant), read, (1 << len(cases)) - 1, known)

    def values_of(self, witness: Witness) -> Values:
        return {**self._space.values(self._space.full(witness.bits)), **witness.numbers}

    def score(self, suite: Sequence[Witness], seconds: float) -> MutationScore | None:
        if not self._is_known:
            return None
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
        """When an allowed case catches it; `None` if none can."""
        formula = self._space.required & self.difference(mutant)
        return formula if satisfiable(formula) else None

    def _difference(self, mutant: Mutant) -> Formula:
        """When the mutant changes a verdict, over the atoms that are free."""
        check_time()
        changed = {mutant.name: mutant.formula.replace(self._meanings)}
        meanings = self._meanings | changed
        for name in self._order:
            if not self._reads[name].isdisjoint(changed):
                meanings[name] = changed[name] = self._meaning(name, meanings)
        verdicts = (each for each in self._verdicts if not changed.keys().isdisjoint(each.names))
        differs = any_of(each.replace(self._meanings) ^ each.replace(meanings) for each in verdicts)
        return differs.given(self._space.fixed) if self._space.fixed else differs

    def _meaning(self, name: str, meanings: Mapping[str, Formula]) -> Formula:
        """A part over atoms. An `unsure` is lowered to atoms, so it must be lowered again."""
        if name in self._doubted:
            with suppress(TooEntangled):
                return unsure(
                    [each.replace(meanings) for each in self._doubted[name]], self._doubts
                )
        return self._parts[name].replace(meanings)
