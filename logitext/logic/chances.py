"""Count a formula's models: by weight, for a probability, or exactly.

Some variables are independent coin tosses, and the others are free to take whatever values help. A
formula is compiled once to sums and products, as its probabilities differ for every message.
Counting exactly is the same with a fair coin for every variable.
"""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from math import inf, prod
from typing import Literal, NamedTuple, TypeVar

from logitext.language.formulas import (
    TRUE,
    Formula,
    Gate,
    Not,
    all_of,
    at_least,
    conjuncts,
    disjuncts,
)
from logitext.logic.cases import Recursion, TooHard, can_hold, case, independent_parts, recurse

_Number = TypeVar("_Number", float, Fraction)

# In parts of formulas looked at: a few tenths of a second.
_MOST_EFFORT = 100_000
# Each term that counting subtracts doubles its work.
_MOST_SUBTRACTED = 4
# Subtracting need not shrink a formula. With this few variables, splitting is sure to be quick.
_FEW_VARIABLES = 12


class _Step(NamedTuple):
    kind: Literal["all", "any", "minus", "toss"]
    parts: tuple[int, ...] = ()
    """Earlier steps: independent ones, two to subtract, or a toss's coming up true and false."""
    variable: str = ""


def chance(formula: Formula, probabilities: Mapping[str, float]) -> float | None:
    """Return the probability that it can hold, or `None` if it is too entangled to work out."""
    steps = _steps_for(formula, frozenset(probabilities.keys() & formula.names))
    return None if steps is None else _evaluate(steps, probabilities, 1.0)


class ModelCounter:
    """Raises `TooHard` once its effort is spent, as some formulas would take for ever."""

    def __init__(self, effort: float = inf) -> None:
        self._effort = effort

    def count(self, formula: Formula, variables: int) -> int:
        """Return how many assignments of so many variables, its own among them, satisfy it."""
        coins = dict.fromkeys(formula.names, Fraction(1, 2))
        steps = self.compile(formula, frozenset(coins), exact=True)
        return int(_evaluate(steps, coins, Fraction(1)) * 2**variables)

    def compile(self, formula: Formula, tossed: frozenset[str], *, exact: bool) -> list[_Step]:
        """Return the steps. They are numbered from 2, as 0 and 1 stand for those probabilities.

        Only `exact` steps subtract, since floats would lose a small probability that way.
        """
        steps: list[_Step] = []

        def place(rest: Formula) -> Recursion[int]:
            if tossed.isdisjoint(rest.names):
                return int(can_hold(rest) if rest.names else rest is TRUE)
            self._effort -= len(rest.nodes)
            if self._effort < 0:
                raise TooHard
            step, parts = _split(_inward(rest), tossed, exact)
            places = []
            for part in parts:
                places.append((yield part))
            steps.append(step._replace(parts=tuple(places)))
            return len(steps) + 1

        last = recurse(place, formula)
        return steps or [_Step("all", (last,))]


@lru_cache(maxsize=1 << 12)
def _steps_for(formula: Formula, tossed: frozenset[str]) -> list[_Step] | None:
    counter = ModelCounter(_MOST_EFFORT + 8 * len(formula.nodes))
    try:
        return counter.compile(formula, tossed, exact=False)
    except TooHard:
        return None


def _evaluate(steps: list[_Step], probabilities: Mapping[str, _Number], one: _Number) -> _Number:
    results = [one - one, one]
    result = results.__getitem__
    for kind, parts, variable in steps:
        if kind == "toss":
            heads = probabilities[variable]
            results.append(heads * results[parts[0]] + (1 - heads) * results[parts[1]])
        elif kind == "all":
            results.append(prod(map(result, parts), start=one))
        elif kind == "any":
            results.append(one - prod([one - results[part] for part in parts], start=one))
        else:
            results.append(results[parts[0]] - results[parts[1]])
    return results[-1]


def _split(formula: Formula, tossed: frozenset[str], exact: bool) -> tuple[_Step, list[Formula]]:
    if len(parts := independent_parts(formula)) > 1:
        return _Step("all"), parts
    negation = all_of(~term for term in disjuncts(formula))
    if len(parts := independent_parts(negation)) > 1:
        return _Step("any"), [~part for part in parts]
    if exact and len(formula.names) > _FEW_VARIABLES:
        if len(disjuncts(formula)) > 1:
            return _Step("minus"), [TRUE, negation]
        # A long `or` ties everything together, but its negation falls apart. So subtract that.
        wide = [term for term in conjuncts(formula) if 3 * len(term.names) > len(formula.names)]
        ors = [term for term in wide if len(disjuncts(term)) > 1]
        if ors and len(wide) <= _MOST_SUBTRACTED:
            rest = all_of(term for term in formula.terms if term is not ors[0])
            return _Step("minus"), [rest, rest & ~ors[0]]
    # The variable that most terms share is the one most likely to split them apart.
    terms = formula.terms or (formula,)
    uses = Counter(name for term in terms for name in term.names if name in tossed)
    name = max(uses, key=uses.__getitem__)
    return _Step("toss", (), name), [case(formula, name, True), case(formula, name, False)]


def _inward(formula: Formula) -> Formula:
    """Return the same formula, with the negation of each conjunct moved down to its terms."""
    if isinstance(formula, Not) and isinstance(gate := ~formula, Gate):
        negated = zip(gate.weights, (~term for term in gate.terms), strict=True)
        formula = at_least(sum(gate.weights) - gate.bound + 1, negated)
    return all_of(map(_inward, terms)) if len(terms := conjuncts(formula)) > 1 else formula
