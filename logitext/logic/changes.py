"""The cheapest change of values that lets a formula hold: weighted MaxSAT, with its ties.

Costs are confidences, which differ for every message. Searching the formula's cases reuses what
earlier messages worked out, where an optimising solver would start again each time.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from logitext.language.formulas import Formula, conjuncts
from logitext.logic.cases import Recursion, TooHard, can_hold, case, independent_parts, recurse

# In parts of formulas looked at: about a second. Other messages wait while this search runs.
_MOST_EFFORT = 400_000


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
    """Costs are positive. Variables without a value may take any, for free.

    It is `None` if no change will do, and raises `TooHard` if the search would take too long.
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
    """Of the variables in what is broken, the one that is likeliest to split the rest apart."""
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
