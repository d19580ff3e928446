"""Lower `unsure(x)` to a formula over atoms.

Each leaf under `x` gets one more atom, which says that the judge was unsure of it. `x` is unsure if
other values for those leaves would change it. That never depends on which other leaves were asked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from logitext.language.formulas import FALSE, TRUE, Formula, any_of, polarities

DEFAULT_CONFIDENCE = 0.8
# In parts of formulas looked at: about a second's worth.
_MOST_EFFORT = 300_000
_MOST_SPLITS = 200


@dataclass(frozen=True, slots=True)
class LeafDoubt:
    """That the judge has less than this confidence in a leaf's value."""

    leaf: str
    confidence: float


class TooEntangled(Exception):
    """Too many leaves count both for and against a formula."""


def unsure(cases: Sequence[Formula], doubts: Mapping[str, Formula]) -> Formula:
    """None of the cases is sure to hold. `doubts` says, by leaf, when that is in doubt."""
    for case in cases if len(cases) == 2 else ():
        if case.reads:
            return _doubt_of(case, doubts)
    known: dict[Formula, Formula] = {}
    effort = 0

    def surely(formula: Formula, depth: int = 0) -> Formula:
        nonlocal effort
        if formula not in known:
            effort += len(formula.nodes)
            if effort > _MOST_EFFORT or depth > _MOST_SPLITS:
                raise TooEntangled
            helps, harms = polarities(formula)
            judged = [node for node in formula.nodes if doubts.keys() & node.reads]
            if both := next((node for node in judged if node in helps and node in harms), None):
                sure = ~_doubt_of(both, doubts)
                if_true, if_false = (formula.swapped({both: value}) for value in (TRUE, FALSE))
                known[formula] = ((~both & sure) | surely(if_true, depth + 1)) & (
                    (both & sure) | surely(if_false, depth + 1)
                )
            else:  # Each leaf pulls one way, so it is enough to take each at its worst.
                worst = {
                    n: n & ~_doubt_of(n, doubts) if n in helps else n | _doubt_of(n, doubts)
                    for n in judged
                }
                known[formula] = formula.swapped(worst)
        return known[formula]

    return ~any_of(map(surely, cases))


def _doubt_of(node: Formula, doubts: Mapping[str, Formula]) -> Formula:
    return any_of(doubts.get(name, FALSE) for name in node.reads)
