"""The cheapest change of values that lets a formula hold: weighted MaxSAT, with its ties.

Costs are confidences, which differ for every message. Searching the formula's cases reuses what
earlier messages worked out, where an optimising solver would start again each time.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from logitext.language.formulas import Formula, conjuncts
from logitext.logic.cases import Recursion, case, recurse
from logitext.logic.sat import satisfiable


@dataclass(frozen=True, slots=True)
class Change:
    cost: int
    flipped: frozenset[str]
    tied: frozenset[str]
    """Variables that some of the cheapest changes flip and others do not."""


def cheapest_change(
    formula: Formula, values: Mapping[str, bool], costs: Mapping[str, int]
) -> Change | None:
    """Costs are positive. Variables without a value may take any, for free."""

    def step(rest: Formula) -> Recursion[Change | None]:
        left = {term: term.given(values) for term in conjuncts(rest)}
        broken = next((term for term in left if not satisfiable(left[term])), rest)
        if broken is rest and satisfiable(rest.given(values)):
            return Change(0, frozenset(), frozenset())
        name = next((name for name in broken.names if name in values), None)
        if name is None:
            return None
        kept = yield case(rest, name, values[name])
        if kept and kept.cost < costs[name]:
            return kept
        flipped = yield case(rest, name, not values[name])
        if flipped:
            flipped = Change(flipped.cost + costs[name], flipped.flipped | {name}, flipped.tied)
        if kept and flipped and kept.cost == flipped.cost:
            tied = kept.tied | flipped.tied | (kept.flipped ^ flipped.flipped)
            return Change(kept.cost, kept.flipped, tied)
        return min(filter(None, (kept, flipped)), key=lambda change: change.cost, default=None)

    return recurse(step, formula)
