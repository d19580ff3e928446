"""Split a formula into cases, one variable at a time.

What is left of a formula after some values is again a formula, and equal ones are one object. So
the cases form a decision diagram, which is built only as far as it is walked. Formulas with
numbers go through `arithmetic.Comparisons` before they are split or counted.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from logitext.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    Scalar,
    all_of,
    conjuncts,
    disjuncts,
    helpful_values,
)
from logitext.logic.deadline import check_time
from logitext.logic.sat import satisfiable

_T = TypeVar("_T")
_Value = TypeVar("_Value", bound=Scalar)
Recursion = Generator[Formula, _T, _T]
"""A function of a formula that yields each smaller formula whose result it needs."""
# In parts of formulas looked at: about a second. Other messages wait while this search runs.
_MOST_EFFORT = 400_000


class TooHard(Exception):
    """A search has used up the effort that it was allowed."""


def recurse(step: Callable[[Formula], Recursion[_T]], root: Formula) -> _T:
    """Return a recursion's result, working once on each formula and off Python's stack."""
    results: dict[Formula, _T] = {}
    path = [(root, step(root))]
    needed: Formula | None = None
    while path:
        formula, steps = path[-1]
        try:
            needed = next(steps) if needed is None else steps.send(results[needed])
        except StopIteration as finished:
            results[formula], needed = finished.value, formula
            path.pop()
        else:
            if needed not in results:
                check_time()
                path.append((needed, step(needed)))
                needed = None
    return results[root]


@lru_cache(maxsize=1 << 14)
def case(formula: Formula, name: str, value: bool) -> Formula:
    check_time()
    return formula.given({name: value})


@lru_cache(maxsize=1 << 14)
def can_hold(formula: Formula) -> bool:
    """Whether it is satisfiable, for the code that classifies, which should not have to load Z3.

    Most policies read each clause once, or always to the same effect, which leaves no search.
    """
    if formula is FALSE:
        return False
    if any(part.is_tree for part in disjuncts(formula)):
        return True
    rest = formula.given(helpful_values(formula))
    return rest is not FALSE and (rest.is_tree or satisfiable(formula))


def forced(formula: Formula, assuming: Formula = TRUE) -> bool | None:
    """Return its value, if that is the same wherever `assuming` holds."""
    if not can_hold(assuming & formula):
        return False
    return None if can_hold(assuming & ~formula) else True


@lru_cache(maxsize=16)
def name_set(formula: Formula) -> frozenset[str]:
    return frozenset(formula.names)


def essential(formula: Formula, values: Mapping[str, _Value]) -> dict[str, _Value]:
    """Return, of values that make a formula true, some that still do, none of them spare.

    Earlier values are let go first.
    """
    return _ruling_out(~formula, dict(values))


def _ruling_out(formula: Formula, values: dict[str, _Value]) -> dict[str, _Value]:
    """Return values that make it false, none spare. Each half is sifted with the other set."""
    values = {name: value for name, value in values.items() if name in name_set(formula)}
    if len(values) < 2:
        return values if values and can_hold(formula) else {}
    if len(values) < len(formula.names):  # One that has no value and pulls one way may go that way.
        pure = helpful_values(formula)
        formula = formula.given({name: pure[name] for name in pure.keys() - values.keys()})
    formula = all_of(
        part
        for part in independent_parts(formula)
        if not values.keys().isdisjoint(part.names) or not can_hold(part)
    )
    items, half = list(values.items()), len(values) // 2
    earlier, later = dict(items[:half]), dict(items[half:])
    kept = _ruling_out(formula.given(later), earlier)
    return kept | _ruling_out(formula.given(kept), later)


def independent_parts(formula: Formula) -> list[Formula]:
    """Return formulas with no variable in common that together say the same."""
    if len(terms := conjuncts(formula)) == 1:
        return [formula]
    readers: dict[str, list[Formula]] = {}
    for term in terms:
        for name in term.names:
            readers.setdefault(name, []).append(term)
    parts, placed = [], set()
    for first in terms:
        if first not in placed:
            part = [first]
            placed.add(first)
            for term in part:
                for name in term.names:
                    for other in readers.pop(name, ()):
                        if other not in placed:
                            placed.add(other)
                            part.append(other)
            parts.append(all_of(part) if len(part) > 1 else first)
    return parts


def ways(formula: Formula) -> Iterator[dict[str, bool]]:
    """Yield partial assignments, no two overlapping, that cover all that satisfy the formula.

    Each is found in the same time however many came before, as nothing has to be blocked.
    """
    pending: list[tuple[Formula, dict[str, bool]]] = [(formula, {})]
    while pending:
        rest, values = pending.pop()
        if not can_hold(rest):
            continue
        if rest is TRUE:
            yield values
        else:
            name = rest.names[0]
            pending += [(case(rest, name, v), {**values, name: v}) for v in (False, True)]


def count_ways(formula: Formula) -> int:
    """Return how many partial assignments `ways` yields, without listing them."""

    def step(rest: Formula) -> Recursion[int]:
        if rest is TRUE or not can_hold(rest):
            return int(rest is TRUE)
        name = rest.names[0]
        return (yield case(rest, name, True)) + (yield case(rest, name, False))

    return recurse(step, formula)


@dataclass(frozen=True, slots=True)
class Change:
    cost: int = 0
    flipped: frozenset[str] = frozenset()
    tied: frozenset[str] = frozenset()
    """Variables that some of the cheapest changes flip and others do not."""

    def __add__(self, other: "Change") -> "Change":
        return Change(self.cost + other.cost, self.flipped | other.flipped, self.tied | other.tied)


def cheapest_change(
    formula: Formula, values: Mapping[str, bool], costs: Mapping[str, int]
) -> Change | None:
    """Return the cheapest change that lets the formula hold, or `None` if no change will do.

    Costs are positive, and variables without a value may take any for free. Raises `TooHard` past
    the limit. Costs differ for every message, so an optimising solver would start again each time,
    where splitting into cases reuses what earlier messages worked out.
    """
    effort = 0

    def step(rest: Formula) -> Recursion[Change | None]:
        nonlocal effort
        if (effort := effort + len(rest.nodes)) > _MOST_EFFORT:
            raise TooHard
        if can_hold(rest.given(values)):
            return Change()
        if len(parts := independent_parts(rest)) > 1:
            total = Change()
            for part in parts:
                if (change := (yield part)) is None:
                    return None
                total += change
            return total
        if (name := _to_branch_on(rest, values)) is None:
            return None
        kept = yield case(rest, name, values[name])
        if kept and kept.cost < costs[name]:
            return kept
        flipped = yield case(rest, name, not values[name])
        return _cheaper(kept, flipped and flipped + Change(costs[name], frozenset([name])))

    return recurse(step, formula)


def _to_branch_on(formula: Formula, values: Mapping[str, bool]) -> str | None:
    """Return the variable of the broken terms that is likeliest to split the rest apart."""
    terms = conjuncts(formula)
    broken = [term for term in terms if not can_hold(term.given(values))]
    lone = [term for term in broken if len(term.names) == 1]  # there is no choice about these
    uses = Counter(name for term in terms for name in term.names)
    names = (name for term in lone or broken or terms for name in term.names if name in values)
    return max(names, key=uses.__getitem__, default=None)


def _cheaper(one: Change | None, other: Change | None) -> Change | None:
    if one and other and one.cost == other.cost:
        return Change(one.cost, one.flipped, one.tied | other.tied | (one.flipped ^ other.flipped))
    return min(filter(None, (one, other)), key=lambda change: change.cost, default=None)
