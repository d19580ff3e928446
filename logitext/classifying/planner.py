"""Choose the next leaves to judge, from the policy and one message's answers alone.

Under an `and`, it pays to ask first what is cheap and likely to be false; under an `or`, what is
cheap and likely to be true. Learning those chances from other rows would save a few questions, but
a row's reason would then depend on its company.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, repeat
from math import inf

from logitext.language.formulas import Formula, Gate, parts_of
from logitext.logic.groups import Group
from logitext.logic.theory import Outlook, Theory

# A question costs its clause, and also the message and the prompt: about this many characters.
_OVERHEAD = 150
_CHANCE = 0.3  # Most clauses are false of most messages.
# A step asks one more group for each this many known, so a long policy takes few steps.
_KNOWN_A_GROUP = 16
# A remembered outlook takes a few words an atom.
_REMEMBERED_VALUES = 1 << 19
_LEAST_CHANCE = 1e-9
# A term that is this unlikely to be reached changes no digit of an estimate.
_NEGLIGIBLE = 1e-30


class Planner:
    def __init__(self, theory: Theory) -> None:
        self._costs: dict[str, float] = {}
        for group in theory.groups:
            cost = sum(_OVERHEAD + len(leaf.clause) for leaf in group.leaves)
            self._costs |= dict.fromkeys(group.atoms, cost)
        doc = theory.doc
        self._whole = [doc.formula(name, o) for name in doc.outputs for o in doc.options(name)[:-1]]
        self._best = lru_cache(_REMEMBERED_VALUES // (len(doc.atoms) + 8))(self._find_best)

    def choose(self, outlook: Outlook, known: int) -> Sequence[Group]:
        """Nothing, when nothing that is unasked can change a value."""
        if not outlook.undecided:
            return ()
        return outlook.unavoidable or self._best(outlook, 1 + known // _KNOWN_A_GROUP)

    def _find_best(self, outlook: Outlook, count: int) -> Sequence[Group]:
        groups = (g for formula in outlook.undecided for g in self._best_first(formula, outlook))
        return tuple(dict.fromkeys(islice(groups, count)))

    @cached_property
    def _untouched(self) -> "_Estimates":
        """An answer changes few parts of a long policy, so the rest are estimated only once."""
        return _Estimates().extended(self._whole, self._costs)

    def _best_first(self, formula: Formula, outlook: Outlook) -> Iterator[Group]:
        estimates = self._untouched.extended([formula], self._costs)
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
            terms = estimates.orders.get(node, node.terms)
            ends_early = estimates.is_likely_to_end(node)
            enough = chosen + 1 + len(terms) // _KNOWN_A_GROUP if ends_early else inf
            pending += zip(reversed(terms), repeat(enough))


planner_of = lru_cache(maxsize=32)(Planner)
"""A plan depends on the policy alone, so later calls reuse it."""


@dataclass
class _Estimates:
    of: dict[Formula, tuple[float, float]] = field(default_factory=dict)
    """The expected cost of settling each part, and the chance that it is true."""
    in_and: dict[Formula, float] = field(default_factory=dict)
    in_or: dict[Formula, float] = field(default_factory=dict)
    """Its cost for each time that it would settle such a gate."""
    orders: dict[Formula, list[Formula]] = field(default_factory=dict)

    def extended(self, formulas: Iterable[Formula], costs: Mapping[str, float]) -> "_Estimates":
        new = _Estimates(self.of.copy(), self.in_and.copy(), self.in_or.copy(), self.orders.copy())
        for node in parts_of(formulas, known=self.of):
            if node.reads:
                cost, chance = sum(map(costs.__getitem__, node.reads)), _CHANCE
            elif isinstance(node, Gate):
                cost, chance = new._plan(node)
            else:
                cost, opposite = new.of[node.terms[0]]
                chance = 1 - opposite
            new.of[node] = cost, chance
            new.in_and[node] = cost / max(1 - chance, _LEAST_CHANCE)
            new.in_or[node] = cost / max(chance, _LEAST_CHANCE)
        return new

    def is_likely_to_end(self, gate: Formula) -> bool:
        """It is a gate that its first term will probably settle."""
        if not isinstance(gate, Gate) or not gate.terms:
            return False
        _, chance = self.of[self.orders[gate][0]]
        return chance < 0.5 if gate.needs_all else gate.bound == 1 and chance > 0.5

    def _plan(self, gate: Gate) -> tuple[float, float]:
        """A gate between `and` and `or` is planned as the one that it is nearer to."""
        like_or = gate.bound * 2 <= sum(gate.weights)
        prices = self.in_or if like_or else self.in_and
        order = self.orders[gate] = sorted(gate.terms, key=prices.__getitem__)
        total, unsettled = 0.0, 1.0
        for cost, chance in map(self.of.__getitem__, order):
            total += unsettled * cost
            unsettled *= 1 - max(chance if like_or else 1 - chance, _LEAST_CHANCE)
            if unsettled < _NEGLIGIBLE:
                break
        return total, 1 - unsettled if like_or else unsettled
