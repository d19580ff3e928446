"""Cut a document's cases into regions: disjoint sets of conditions that each force one verdict.

A case gives a value to every Boolean leaf, Boolean input and comparison of numbers, and satisfies
the constraints. A condition is one of those, or a definition that is kept closed.
"""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from logitext.language.document import Document, Value
from logitext.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    all_of,
    any_of,
    conjuncts,
    literal,
    variable,
)
from logitext.logic.arithmetic import Comparisons
from logitext.logic.cases import TooHard, case
from logitext.logic.chances import ModelCounter
from logitext.logic.sat import Solver, satisfiable

# In parts of formulas visited, so that it is repeatable: about a second's worth.
_COUNTING_EFFORT = 300_000

_V = TypeVar("_V")
_OPPOSITES = {" == ": " != ", " >= ": " < ", " > ": " <= "}
_SIGN = re.compile(rf'(?:{"|".join(_OPPOSITES)})(?="[^"]*"$|[-\d./]+$)')
_EQUATION = re.compile(r"\w+\s*=\s*(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Condition:
    name: str
    holds: bool
    words: str
    """Its clause or its definition; empty for an input or a comparison."""

    def __str__(self) -> str:
        if self.holds:
            return self.name
        opposite, signs = _SIGN.subn(lambda sign: _OPPOSITES[sign[0]], self.name, count=1)
        return opposite if signs else f"not {self.name}"


@dataclass(frozen=True, slots=True)
class Region(Generic[_V]):
    verdict: _V
    conditions: tuple[Condition, ...]
    count: int | None
    """Exact, or `None` if the rules are too entangled to count."""
    example: Mapping[str, Value] | None = None
    """The texts and inputs of a message that was judged to lie in it."""
    no_example: str | None = None
    """Why there is no example, if one was asked for."""

    def __str__(self) -> str:
        return ", ".join(map(str, self.conditions)) or "always"


@dataclass(frozen=True, slots=True)
class Decomposition(Generic[_V]):
    regions: tuple[Region[_V], ...]
    counts: Mapping[_V, int | None]
    """The cases of each verdict, listed or not."""
    unlisted: Mapping[_V, int | None]
    """The cases of each verdict that has regions past the limit."""


def total(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(filter(None, known))


def paths(
    verdicts: Mapping[_V, Formula], space: Formula = TRUE
) -> Iterator[tuple[_V, dict[str, bool]]]:
    """Yield each way in which a verdict is reached, asking variables in the order of the formulas.

    The verdicts exclude each other and the space is not empty. No two paths overlap, each meets
    the space, and together they cover all of it that has a verdict. A variable whose value
    follows from those before it is not asked.
    """
    solver, labels = Solver(space), list(verdicts)
    whole = [*verdicts.values(), ~any_of(verdicts.values())]

    def possible(left: Mapping[int, Formula], values: Mapping[str, bool]) -> dict[int, Formula]:
        held = [literal(name, value) for name, value in values.items()]
        open_ = (at for at, rest in left.items() if rest is not FALSE)
        return {at: left[at] for at in open_ if solver.allows([whole[at], *held])}

    pending = [(possible(dict(enumerate(whole)), {}), dict[str, bool]())]
    while pending:
        left, values = pending.pop()
        first = next(iter(left))
        if len(left) > 1:
            name = left[first].names[0]
            sides = []
            for value in (False, True):
                answered = {**values, name: value}
                rests = {at: case(rest, name, value) for at, rest in left.items()}
                if still := possible(rests, answered):
                    sides.append((still, answered))
            if len(sides) > 1:
                pending += sides
            else:
                pending.append((sides[0][0], values))
        elif first < len(labels):
            yield labels[first], values


class Cases:
    """The cases of a document in which `assuming` holds. Formulas use the author's own names."""

    def __init__(
        self, doc: Document, assuming: Formula = TRUE, legend: Mapping[str, str] | None = None
    ) -> None:
        """`legend` has the words for definitions that no author wrote."""
        self.doc, self._legend = doc, legend or {}
        allowed = all_of([*(rule.formula for rule in doc.constraints), assuming])
        defined = [rule.formula for rule in doc.definitions.values()]
        self._comparisons = Comparisons([*defined, allowed])
        self._space = self._over_atoms(allowed) & self._comparisons.consistent
        self._atoms = len(doc.atoms) - len(doc.quantities) + len(self._comparisons.by_name)
        self._counter, self._gave_up = ModelCounter(_COUNTING_EFFORT), False

    def allow(self, formula: Formula = TRUE) -> bool:
        return satisfiable(self._space & self._over_atoms(formula))

    def formula(self, region: Region[_V]) -> Formula:
        """Return when a case lies in the region."""
        parts = (
            (self._comparisons.by_name.get(each.name) or variable(each.name), each.holds)
            for each in region.conditions
        )
        return all_of(part if holds else ~part for part, holds in parts)

    def fit(self, verdicts: Mapping[_V, Formula], closed: Collection[str], limit: int) -> bool:
        """Whether there are no more regions than the limit. Every case must have a verdict."""
        opened, ties = self._opened(verdicts, closed)
        return len(_first(limit + 1, paths(opened, self._space & ties))) <= limit

    def decompose(
        self,
        verdicts: Mapping[_V, Formula],
        closed: Collection[str],
        limit: int,
        most_conditions: int = sys.maxsize,
    ) -> Decomposition[_V]:
        """Return the first regions up to the limit, with exact counts of them and of the rest."""
        opened, ties = self._opened(verdicts, closed)
        is_long = len(all_of(opened.values()).names) > most_conditions
        found = [] if is_long else _first(limit + 1, paths(opened, self._space & ties))
        regions = tuple(self._region(verdict, values) for verdict, values in found[:limit])
        counts = {v: total(r.count for r in regions if r.verdict == v) for v in verdicts}
        unlisted: dict[_V, int | None] = {}
        for verdict, when in verdicts.items() if is_long or len(found) > limit else ():
            listed = counts[verdict]
            cases = counts[verdict] = self._count(self._space & self._over_atoms(when), self._atoms)
            if cases is None or listed is None:
                own = any_of(self.formula(each) for each in regions if each.verdict == verdict)
                unlisted |= {verdict: None} if self.allow(when & ~own) else {}
            elif cases > listed:
                unlisted[verdict] = cases - listed
        return Decomposition(regions, counts, unlisted)

    def _over_atoms(self, formula: Formula) -> Formula:
        return self._comparisons.abstract(self.doc.expand(formula))

    def _opened(
        self, verdicts: Mapping[_V, Formula], closed: Collection[str]
    ) -> tuple[dict[_V, Formula], Formula]:
        """The verdicts over conditions, and what ties the closed ones among these to the atoms."""
        bodies: dict[str, Formula] = {}
        for name, rule in self.doc.definitions.items():
            if name not in closed:
                bodies[name] = rule.formula.replace(bodies)
        opened = {v: self._comparisons.abstract(f.replace(bodies)) for v, f in verdicts.items()}
        kept = dict.fromkeys(n for f in opened.values() for n in f.names if n in closed)
        return opened, all_of(~(variable(n) ^ self._over_atoms(variable(n))) for n in kept)

    def _region(self, verdict: _V, values: Mapping[str, bool]) -> Region[_V]:
        atoms = {name: value for name, value in values.items() if name not in self.doc.definitions}
        closed = all_of(literal(name, value) for name, value in values.items() if name not in atoms)
        conditions = tuple(Condition(n, value, self._words(n)) for n, value in values.items())
        if self._gave_up and closed is not TRUE:
            return Region(verdict, conditions, None)
        inside = (self._space & self._over_atoms(closed)).given(atoms)
        count = self._count(inside, self._atoms - len(atoms))
        self._gave_up |= count is None
        return Region(verdict, conditions, count)

    def _count(self, formula: Formula, atoms: int) -> int | None:
        try:
            return self._counter.count(formula, atoms)
        except TooHard:
            return None

    def _words(self, name: str) -> str:
        if name in self._legend:
            return self._legend[name]
        if not (rule := self.doc.definitions.get(name)):
            return self.doc.words_of(name)
        if equation := _EQUATION.match(rule.span.text):
            return " ".join(equation[1].split())
        joint = "; and " if len(conjuncts(rule.formula)) > 1 else "; or "
        return joint.join(self._words(item) or item for item in rule.formula.names)


def _first(most: int, items: Iterable[_V]) -> list[_V]:
    return list(islice(items, min(most, sys.maxsize)))
