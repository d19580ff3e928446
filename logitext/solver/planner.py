"""Choose the next leaves to judge, from the policy and one message's answers alone.

Under an `and`, it pays to ask first what is cheap and likely to be false; under an `or`, what is
cheap and likely to be true. Learning those chances from other rows would save a few questions, but
a row's reason would then depend on its company.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from math import inf

from logitext.language.formulas import Formula, Gate
from logitext.logic.groups import Group
from logitext.logic.theory import Outlook, Theory

# A question costs its clause, and also the message and the prompt: about this many characters.
_OVERHEAD = 150
_CHANCE = 0.3  # Most clauses are false of most messages.
# A step asks one more group for each this many known, so a long policy takes few steps.
_KNOWN_A_GROUP = 16
_MOST_REMEMBERED = 1 << 14

_Estimate = tuple[float, float]
"""The expected cost of settling a formula, and the chance that it is true."""


class Planner:
    def __init__(self, theory: Theory) -> None:
        self._costs: dict[str, float] = {}
        for group in theory.groups:
            cost = sum(_OVERHEAD + len(leaf.clause) for leaf in group.leaves)
            self._costs |= dict.fromkeys(group.atoms, cost)
        self._best = lru_cache(_MOST_REMEMBERED)(self._find_best)

    def choose(self, outlook: Outlook, known: int) -> Sequence[Group]:
        """Nothing, when nothing that is unasked can change a value."""
        if not outlook.undecided:
            return ()
        return outlook.unavoidable or self._best(outlook, 1 + known // _KNOWN_A_GROUP)

    def _find_best(self, outlook: Outlook, count: int) -> Sequence[Group]:
        groups = (g for formula in outlook.undecided for g in self._best_first(formula, outlook))
        return tuple(dict.fromkeys(islice(groups, count)))

    def _best_first(self, formula: Formula, outlook: Outlook) -> Iterator[Group]:
        estimates: dict[Formula, _Estimate] = {}
        orders: dict[Formula, list[Formula]] = {}
        for node in formula.nodes:
            if node.reads:
                estimates[node] = (sum(map(self._costs.__getitem__, node.reads)), _CHANCE)
            elif isinstance(node, Gate):
                orders[node], estimates[node] = _plan_gate(node, estimates)
            else:
                cost, chance = estimates[node.terms[0]]
                estimates[node] = (cost, 1 - chance)

        # A part is passed over once so many groups are chosen, as they will probably spare it.
        pending, visited, chosen = [(formula, inf)], set(), 0
        while pending:
            node, enough = pending.pop()
            if node in visited or chosen >= enough:
                continue
            visited.add(node)
            for group in filter(None, map(outlook.group_to_ask, node.reads)):
                chosen += 1
                yield group
            terms = orders.get(node, node.terms)
            ends_early = _is_likely_to_end(node, terms, estimates)
            enough = chosen + 1 + len(terms) // _KNOWN_A_GROUP if ends_early else inf
            pending += ((term, enough) for term in reversed(terms))


def _is_likely_to_end(
    gate: Formula, order: Sequence[Formula], estimates: dict[Formula, _Estimate]
) -> bool:
    """It is a gate that its first term will probably settle."""
    if not isinstance(gate, Gate) or not order:
        return False
    chance = estimates[order[0]][1]
    return chance < 0.5 if gate.needs_all else gate.bound == 1 and chance > 0.5


def _plan_gate(gate: Gate, estimates: dict[Formula, _Estimate]) -> tuple[list[Formula], _Estimate]:
    """A gate between `and` and `or` is planned as the one that it is nearer to."""
    like_or = gate.bound * 2 <= sum(gate.weights)

    def settles(term: Formula) -> float:
        chance = estimates[term][1]
        return max(chance if like_or else 1 - chance, 1e-9)

    order = sorted(gate.terms, key=lambda term: estimates[term][0] / settles(term))
    cost, unsettled = 0.0, 1.0
    for term in order:
        cost += unsettled * estimates[term][0]
        unsettled *= 1 - settles(term)
    return order, (cost, 1 - unsettled if like_or else unsettled)
