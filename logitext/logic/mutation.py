"""Mutation analysis: which small mistakes in the logic would change a verdict of a suite.

No model takes part. Each case keeps the values that it was judged to have.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from operator import or_
from typing import Generic, Protocol, TypeVar

from logitext.language.document import Document
from logitext.language.formulas import (
    TRUE,
    Formula,
    Scalar,
    Variable,
    any_of,
    parts_of,
    variable,
    with_terms,
)
from logitext.language.mutants import Mutant, Mutator
from logitext.language.observations import TooEntangled, unsure
from logitext.logic.columns import combine, transposed
from logitext.logic.deadline import OutOfTime, check_time, within
from logitext.logic.sat import satisfiable
from logitext.logic.space import Space

_MOST_SHOWN = 5

_T = TypeVar("_T", int, Formula)
_Edits = Mapping[Formula, Formula]
"""Other formulas for named parts."""


class Judged(Protocol):
    """A case of a suite."""

    bits: int
    numbers: Mapping[str, Scalar]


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
        self._space, self._edits = space, _editor(doc, mutator)
        verdicts = {doc.claim(name, option) for name in doc.outputs for option in doc.options(name)}
        self._network = _Network(mutator.formulas, verdicts)
        # Naming each part can take a sum past the limit of its conditions. Then nothing is known.
        self._is_known = not mutator.diagnostics
        self.mutants = mutator.mutants if self._is_known else []
        self._exposing: dict[Mutant, Formula | None] = {}

    def catches(self, cases: Sequence[Judged]) -> Callable[[Mutant], int]:
        """For a mutant, the column of the cases whose verdict it changes."""
        space, everyone = self._space, (1 << len(cases)) - 1
        columns = transposed((case.bits for case in cases), len(space.atoms))
        by_atom = dict(zip(space.atoms, columns, strict=True))
        by_numbers: defaultdict[tuple[tuple[str, Scalar], ...], int] = defaultdict(int)
        for place, case in enumerate(cases if space.quantities else ()):
            by_numbers[tuple(case.numbers.items())] |= 1 << place

        def read(atom: Formula) -> int:
            if isinstance(atom, Variable) and atom.name in by_atom:
                return by_atom[atom.name]
            if (atom := atom.given(space.fixed)) is TRUE:
                return everyone
            return sum(c for numbers, c in by_numbers.items() if atom.given(dict(numbers)) is TRUE)

        values = _Values(self._network, read, lambda node, terms: combine(node, terms, everyone))
        return lambda mutant: reduce(or_, self._differences(values, mutant), 0)

    def exposing(self, mutant: Mutant) -> Formula | None:
        """When an allowed case catches it; `None` if none can."""
        if mutant not in self._exposing:
            differs = any_of(self._differences(self._formulas, mutant))
            formula = self._space.required & differs
            self._exposing[mutant] = formula if satisfiable(formula) else None
        return self._exposing[mutant]

    def score(self, cases: Sequence[Judged], seconds: float) -> MutationScore | None:
        if not self._is_known:
            return None
        caught, survivors, missed, settled = {}, [], [], 0
        with suppress(OutOfTime), within(seconds):
            catching = self.catches(cases)
            for mutant in self.mutants:
                if column := catching(mutant):
                    caught[mutant] = (column & -column).bit_length()
                else:
                    survivors.append(mutant)
            for mutant in survivors:
                missed += [mutant] if self.exposing(mutant) else []
                settled += 1
        return MutationScore(caught, missed, len(self.mutants) - len(caught) - settled)

    def _differences(self, values: "_Values[_T]", mutant: Mutant) -> list[_T]:
        """For each verdict that the mutant may change, where it does."""
        changes = values.changes(self._edits(mutant))
        return [values[verdict] ^ value for verdict, value in changes.items()]

    @cached_property
    def _formulas(self) -> "_Values[Formula]":
        return _Values(self._network, lambda atom: atom.given(self._space.fixed), with_terms)


class _Unsure(Formula):
    def __init__(self, cases: Sequence[Formula], unchanged: Formula) -> None:
        self.terms, self.unchanged = tuple(cases), unchanged


def _editor(doc: Document, mutator: Mutator) -> Callable[[Mutant], _Edits]:
    """What a mutant changes. `unsure` is lowered to atoms, so any above it is lowered again."""
    if not mutator.doubted:
        return lambda mutant: {variable(mutant.name): mutant.formula}
    doubts, formulas = {each.leaf: variable(n) for n, each in doc.doubts.items()}, mutator.formulas

    def join(node: Formula, terms: list[Formula]) -> Formula:
        if not isinstance(node, _Unsure):
            return with_terms(node, terms)
        with suppress(TooEntangled):
            return unsure(terms, doubts)
        return node.unchanged

    formulas |= {name: _Unsure(cases, formulas[name]) for name, cases in mutator.doubted.items()}
    values = _Values(_Network(formulas, set(map(variable, mutator.doubted))), lambda a: a, join)

    @cache
    def edits(mutant: Mutant) -> _Edits:
        own = {variable(mutant.name): mutant.formula}
        return values.changes(own) | own

    return edits


class _Network:
    """The parts of named formulas, and of the verdicts. A name's one input is its formula."""

    def __init__(self, formulas: Mapping[str, Formula], verdicts: set[Formula]) -> None:
        self.verdicts = verdicts
        self.inputs: dict[Formula, Sequence[Formula]] = {}
        self.readers: defaultdict[Formula, list[int]] = defaultdict(list)
        """Those that lead to a verdict, by their places in `order`."""
        pending = [*verdicts, *map(variable, formulas)]
        while pending:
            if (node := pending.pop()) not in self.inputs:
                named = formulas.get(node.name) if isinstance(node, Variable) else None
                self.inputs[node] = node.terms if named is None else (named,)
                pending += self.inputs[node]
        self.order = list(TopologicalSorter(self.inputs).static_order())
        for place, node in reversed([*enumerate(self.order)]):
            for each in self.inputs[node] if node in verdicts or node in self.readers else ():
                self.readers[each].append(place)


class _Values(Generic[_T]):
    """Every part's value, which is a column of cases or else a formula over atoms."""

    def __init__(
        self,
        network: _Network,
        read: Callable[[Formula], _T],
        join: Callable[[Formula, list[_T]], _T],
    ) -> None:
        self._network = network
        self._read: Callable[[Formula], _T] = read
        self._join: Callable[[Formula, list[_T]], _T] = join
        self._values: dict[Formula, _T] = {}
        for node in network.order:
            self._values[node] = self._value(node)

    def __getitem__(self, node: Formula) -> _T:
        return self._values[node]

    def changes(self, edits: _Edits) -> dict[Formula, _T]:
        """The new value of each verdict that differs. Only what reads a change is worked out."""
        check_time()
        network, values = self._network, self._values
        for part in parts_of(edits.values(), values):
            values[part] = self._value(part)
        before: dict[Formula, _T] = {}
        queue: list[int] = []
        queued = set[int]()

        def put(node: Formula, value: _T) -> None:
            if value != values[node]:
                before[node], values[node] = values[node], value
                for place in set(network.readers[node]) - queued:
                    queued.add(place)
                    heappush(queue, place)

        for node, value in [(node, values[formula]) for node, formula in edits.items()]:
            put(node, value)
        while queue:
            node = network.order[heappop(queue)]
            put(node, self._value(node))
        changed = {node: values[node] for node in before if node in network.verdicts}
        values |= before
        return changed

    def _value(self, node: Formula) -> _T:
        inputs = list(map(self._values.__getitem__, self._network.inputs.get(node, node.terms)))
        if not node.reads:
            return self._join(node, inputs)
        return inputs[0] if inputs else self._read(node)
