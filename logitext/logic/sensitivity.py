"""Whether a variable can still change a formula, which classifying asks before it judges a leaf.

For a variable that is read once, every gate above it must pass a change on, so the gate's other
terms must be neutral. That condition is mostly simple enough to spare classifying from loading Z3.
"""

from collections import Counter
from functools import lru_cache

from logitext.language.formulas import (
    TRUE,
    Formula,
    Gate,
    Not,
    Variable,
    all_of,
    any_of,
    difference,
    variable,
)
from logitext.logic.cases import can_hold, name_set
from logitext.logic.sat import is_score

_Ways = tuple[Formula, Formula]
"""When a part can be made false, and when true."""


def depends_on(formula: Formula, name: str, assuming: Formula = TRUE) -> bool:
    """Return whether changing this variable alone can change the formula."""
    if name not in name_set(formula):
        return False
    if formula.reads_once and assuming is TRUE:
        return True
    if assuming is TRUE and (gate := _plain_score(formula)):
        return _can_tip(gate, name)
    if assuming is TRUE and (condition := _sensitivity(formula).condition(variable(name))):
        return can_hold(condition)
    if variable(name) not in formula.nodes:  # It is a number.
        return can_hold(assuming & difference(formula, formula.renamed({name: f"{name}'"})))
    # With the variable gone, Z3 can see that the other weights of a score have a common factor.
    return can_hold(assuming & difference(*(formula.given({name: v}) for v in (True, False))))


def _plain_score(formula: Formula) -> Gate | None:
    """The gate, if the formula is a weighted sum of different variables against a small bound."""
    if not isinstance(gate := ~formula if isinstance(formula, Not) else formula, Gate):
        return None
    is_flat = all(len(term.names) == 1 for term in gate.terms)
    return gate if is_flat and gate.is_tree and gate.bound < 1 << 16 else None


def _can_tip(gate: Gate, name: str) -> bool:
    """Whether the others can add up to just short of the bound. Bit n stands for a sum of n."""
    sums, own = 1, 0
    for weight, term in zip(gate.weights, gate.terms, strict=True):
        if name in term.names:
            own = max(own, weight)
        elif weight < gate.bound:
            sums = (sums | sums << weight) % (1 << gate.bound)
    return sums >> max(0, gate.bound - own) != 0


class _Sensitivity:
    def __init__(self, formula: Formula) -> None:
        readers = Counter(term for node in formula.nodes for term in node.terms)
        self._reader: dict[Formula, Formula | None] = {formula: None}
        """Of each part that is read once, and only through `and`, `or` and `not`."""
        for node in reversed(formula.nodes):
            if node in self._reader and not is_score(node):
                self._reader.update((term, node) for term in node.terms if readers[term] == 1)

        self._can_be: dict[Formula, _Ways] = {}
        self._neutral: dict[Formula, Counter[Formula]] = {}
        for node in reversed(self._reader):
            if isinstance(node, Variable):
                self._can_be[node] = TRUE, TRUE
            elif isinstance(node, Not):
                self._can_be[node] = self.ways(node.terms[0])[::-1]
            elif isinstance(node, Gate) and node.terms and not is_score(node):
                false, true = zip(*map(self.ways, node.terms), strict=True)
                self._neutral[node] = Counter(true if node.needs_all else false)
                joins = (any_of, all_of) if node.needs_all else (all_of, any_of)
                self._can_be[node] = joins[0](false), joins[1](true)

    def condition(self, part: Formula) -> Formula | None:
        """Return a formula that can hold just if this part can change the whole, if known."""
        if part not in self._reader:
            return None
        needs = []
        while (reader := self._reader[part]) is not None:
            if isinstance(reader, Gate):
                own = self.ways(part)[reader.needs_all]
                needs += [way for way, n in self._neutral[reader].items() if n > (way is own)]
            part = reader
        return all_of(needs)

    def ways(self, part: Formula) -> _Ways:
        return self._can_be.get(part) or (~part, part)


_sensitivity = lru_cache(maxsize=16)(_Sensitivity)
