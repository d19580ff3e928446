"""The probability that a formula can hold, when some of its variables are independent coin tosses.

This is weighted model counting. The other variables are free to take whatever values help. A
formula is compiled once to sums and products, as its probabilities differ for every message.
"""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple

from logitext.language.formulas import Formula, Gate, Not, all_of, at_least, disjuncts
from logitext.logic.cases import Recursion, TooHard, case, independent_parts, recurse
from logitext.logic.sat import satisfiable

# In parts of formulas looked at: a few tenths of a second.
_MOST_EFFORT = 100_000


class _Step(NamedTuple):
    kind: Literal["all", "any", "toss"]
    parts: tuple[int, ...]
    """Earlier steps: independent ones, or those for a toss's coming up true and false."""
    variable: str = ""


def chance(formula: Formula, probabilities: Mapping[str, float]) -> float | None:
    """`None` if the formula is too entangled to work out."""
    steps = _compile(formula, frozenset(probabilities.keys() & formula.names))
    if steps is None:
        return None
    results = [0.0, 1.0]
    result = results.__getitem__
    for kind, parts, variable in steps:
        if kind == "toss":
            heads = probabilities[variable]
            results.append(heads * results[parts[0]] + (1 - heads) * results[parts[1]])
        elif kind == "all":
            results.append(prod(map(result, parts)))
        else:
            results.append(1 - prod([1 - results[part] for part in parts]))
    return results[-1]


@lru_cache(maxsize=1 << 12)
def _compile(formula: Formula, tossed: frozenset[str]) -> list[_Step] | None:
    """The places 0 and 1 stand for those probabilities, and the steps follow them."""
    steps: list[_Step] = []
    effort = 0

    def place(rest: Formula) -> Recursion[int]:
        nonlocal effort
        if (effort := effort + len(rest.nodes)) > _MOST_EFFORT + 8 * len(formula.nodes):
            raise TooHard
        if tossed.isdisjoint(rest.names):
            return int(satisfiable(rest))
        step, parts = _split(_inward(rest), tossed)
        places = []
        for part in parts:
            places.append((yield part))
        steps.append(step._replace(parts=tuple(places)))
        return len(steps) + 1

    try:
        last = recurse(place, formula)
    except TooHard:
        return None
    return steps or [_Step("all", (last,))]


def _split(formula: Formula, tossed: frozenset[str]) -> tuple[_Step, list[Formula]]:
    if len(parts := independent_parts(formula)) > 1:
        return _Step("all", ()), parts
    if len(parts := independent_parts(all_of(~term for term in disjuncts(formula)))) > 1:
        return _Step("any", ()), [~part for part in parts]
    # The variable that most terms share is the one most likely to split them apart.
    terms = formula.terms or (formula,)
    uses = Counter(name for term in terms for name in term.names if name in tossed)
    name = max(uses, key=uses.__getitem__)
    return _Step("toss", (), name), [case(formula, name, True), case(formula, name, False)]


def _inward(formula: Formula) -> Formula:
    """The same formula with a negation at its top moved down to the terms."""
    if isinstance(formula, Not) and isinstance(gate := ~formula, Gate):
        negated = zip(gate.weights, (~term for term in gate.terms), strict=True)
        return at_least(sum(gate.weights) - gate.bound + 1, negated)
    return formula
