"""Choose the next leaf for a judge that is asked one at a time.

Under an `and`, it pays to ask first what is cheap and likely to be false; under an `or`, what is
cheap and likely to be true. How likely each leaf is comes from the run so far.
"""

from collections import Counter
from collections.abc import Iterator

from logitext.language.formulas import Formula, Gate
from logitext.logic.groups import Group
from logitext.logic.theory import Outlook, Theory

# A question costs its clause, and also the message and the prompt: about this many characters.
_OVERHEAD = 150
_MOST_REMEMBERED = 1 << 14

_Estimate = tuple[float, float]
"""The expected cost of settling a formula, and the chance that it is true."""


class Planner:
    def __init__(self, theory: Theory) -> None:
        self._costs: dict[str, float] = {}
        for group in theory.groups:
            cost = sum(_OVERHEAD + len(leaf.clause) for leaf in group.leaves)
            self._costs |= dict.fromkeys(group.atoms, cost)
        self._seen: Counter[tuple[str, bool]] = Counter()
        self._observations = 0
        self._next_revision = 16
        self._choices: dict[Outlook, Group | None] = {}

    def observe(self, leaf: str, value: bool) -> None:
        self._seen[leaf, value] += 1
        self._observations += 1
        if self._observations >= self._next_revision or len(self._choices) > _MOST_REMEMBERED:
            self._next_revision = self._observations * 3 // 2 + len(self._costs)
            self._choices.clear()

    def choose(self, outlook: Outlook) -> Group | None:
        """`None` when nothing that is unasked can change a value."""
        if outlook not in self._choices:
            atoms = (atom for formula in outlook.undecided for atom in self._best_first(formula))
            self._choices[outlook] = next(filter(None, map(outlook.group_to_ask, atoms)), None)
        return self._choices[outlook]

    def _best_first(self, formula: Formula) -> Iterator[str]:
        estimates: dict[Formula, _Estimate] = {}
        orders: dict[Formula, list[Formula]] = {}
        for node in formula.nodes:
            if node.reads:
                yes, no = (self._seen[node.reads[0], value] for value in (True, False))
                estimates[node] = (
                    sum(map(self._costs.__getitem__, node.reads)),
                    (yes + 1) / (yes + no + 2),
                )
            elif isinstance(node, Gate):
                orders[node], estimates[node] = _plan_gate(node, estimates)
            else:
                cost, chance = estimates[node.terms[0]]
                estimates[node] = (cost, 1 - chance)

        pending, visited = [formula], set()
        while pending:
            node = pending.pop()
            if node not in visited:
                yield from node.reads
                visited.add(node)
                pending += reversed(orders.get(node, node.terms))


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
