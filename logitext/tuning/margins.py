"""A document's logic over margins instead of truth values, for many rows and thresholds at once.

A leaf's margin is how far its log-odds lie above its threshold's. `not` negates a margin, `and`
takes the least and `or` the greatest. So a formula's margin has the sign of its truth value, and
its size is how far the thresholds can move before that changes. Unknown is a margin of zero.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.language.formulas import FALSE, TRUE, Formula, Gate, Variable
from logitext.logic.arithmetic import Comparisons
from logitext.logic.cases import forced, ways
from logitext.logic.theory import Theory, theory_of

Array = NDArray[np.float32]

CERTAIN = 1000.0
"""The margin of what no threshold changes: inputs, numbers, and a plain yes or no."""
# A constraint with more ways to hold is left out of the fit. It still applies to every verdict.
_MOST_WAYS = 64


class Margins:
    """The margins of fully judged rows, as a function of the thresholds."""

    def __init__(self, doc: Document, outputs: Sequence[str], verdicts: Sequence[Verdict]) -> None:
        self.cases: list[tuple[str, Value]] = [(o, v) for o in outputs for v in doc.options(o)]
        """Each output with each of its values."""
        formulas = [doc.formula(*case) for case in self.cases]
        read = {name for formula in formulas for name in formula.names}
        rules = [g.constraint for g in theory_of(doc).groups if read.intersection(g.atoms)]
        comparisons = Comparisons([*formulas, *rules])
        self._formulas = [comparisons.abstract(formula) for formula in formulas]
        self._nodes = list(dict.fromkeys(node for each in self._formulas for node in each.nodes))
        self._signs = [_signs(formula, theory_of(doc)) for formula in self._formulas]
        rules = [comparisons.abstract(rule) for rule in rules if rule is not TRUE]
        few = (list(islice(ways(rule), _MOST_WAYS + 1)) for rule in rules)
        self._ways = [each for each in few if 0 < len(each) <= _MOST_WAYS]
        names = dict.fromkeys(name for each in (*self._formulas, *rules) for name in each.names)
        doubts = {name: doubt for name, doubt in doc.doubts.items() if name in names}
        self._doubts = {n: each for n, each in doubts.items() if each.leaf not in doc.quantities}
        self.log_odds = {
            name: np.array([margin_of(v, name, comparisons.by_name) for v in verdicts], np.float32)
            for name in (*names, *(doubt.leaf for doubt in self._doubts.values()))
        }
        """By atom, its margin in each row when nothing is tuned."""
        self.movable = {
            name: (odds != 0) & (np.abs(odds) < CERTAIN) for name, odds in self.log_odds.items()
        }
        self._rows = len(verdicts)

    def polarities(self, leaves: Sequence[str]) -> Array:
        """By case and leaf: 1 if a yes can only help the case, -1 if only harm it, else 0."""
        signs = [[sum(each.get(leaf, ())) for leaf in leaves] for each in self._signs]
        return np.array(signs, np.float32)

    def reads(self, leaves: Sequence[str]) -> NDArray[np.bool_]:
        """By case and leaf."""
        return np.array([[leaf in each for leaf in leaves] for each in self._signs])

    def shifted(self, leaf: str, shifts: Array) -> Array:
        """The leaf's margins, by threshold (in log-odds) and row."""
        return np.asarray(self.log_odds[leaf] - shifts[:, None] * self.movable[leaf])

    def of_cases(self, leaves: Mapping[str, Array]) -> list[Array]:
        """The margin of each of `cases`, when these leaves have these margins."""
        atoms = {**self.log_odds, **leaves}
        for each in self._ways:
            atoms |= _repaired(each, atoms)
        for name, doubt in self._doubts.items():
            # A threshold takes the band of doubt along with it.
            edge, margin = np.log(doubt.confidence / (1 - doubt.confidence)), atoms[doubt.leaf]
            inside = (edge - np.abs(margin)).astype(np.float32)
            atoms[name] = np.where(self.movable[doubt.leaf], inside, atoms[name])
        found: dict[Formula, Array] = {}
        for node in self._nodes:
            if isinstance(node, Variable):
                found[node] = atoms[node.name]
            elif node in (TRUE, FALSE):
                found[node] = np.full(self._rows, CERTAIN if node is TRUE else -CERTAIN, np.float32)
            elif isinstance(node, Gate):
                found[node] = _gate(node, [found[term] for term in node.terms])
            else:
                found[node] = -found[node.terms[0]]
        return [found[formula] for formula in self._formulas]


def margin_of(verdict: Verdict, name: str, comparisons: Mapping[str, Formula]) -> float:
    if name in comparisons:
        truth = forced(comparisons[name].given(verdict.atoms))
    elif (probability := verdict.probabilities.get(name)) is None:
        truth = None if (value := verdict.atoms.get(name)) is None else bool(value)
    elif 0 < probability < 1:
        # One half counts as true, and must not be taken for unknown.
        return float(np.log(probability / (1 - probability))) or 1e-6
    else:
        truth = probability == 1
    return 0.0 if truth is None else CERTAIN if truth else -CERTAIN


def _signs(formula: Formula, theory: Theory) -> dict[str, set[int]]:
    """The ways in which each atom can push the formula. Through a constraint, that is either."""
    signs = defaultdict[Formula, set[int]](set, {formula: {1}})
    for node in reversed(formula.nodes):
        for term in node.terms:
            signs[term] |= {sign if isinstance(node, Gate) else -sign for sign in signs[node]}
    found = {node.name: signs[node] for node in formula.nodes if isinstance(node, Variable)}
    groups = {theory.group_of[name] for name in found if name in theory.group_of}
    return found | {atom: {1, -1} for g in groups if len(g.atoms) > 1 for atom in g.atoms}


def _gate(gate: Gate, terms: Sequence[Array]) -> Array:
    """The margin of the term that, taking the truest first, brings the weights to the bound."""
    if gate.needs_all or gate.bound == 1:
        return reduce(np.minimum if gate.needs_all else np.maximum, terms)
    stacked = np.stack(np.broadcast_arrays(*terms), axis=-1)
    order = np.argsort(-stacked)
    deciding = (np.array(gate.weights)[order].cumsum(-1) < gate.bound).sum(-1, keepdims=True)
    return np.take_along_axis(stacked, np.take_along_axis(order, deciding, -1), -1)[..., 0]


def _repaired(ways: Sequence[Mapping[str, bool]], atoms: Mapping[str, Array]) -> dict[str, Array]:
    """For each atom of a constraint, how much cheaper it is to meet with the atom true than false.

    The sign is the atom's value after the cheapest repair, which is the one that the judge makes.
    """
    names = dict.fromkeys(name for way in ways for name in way)
    price = {
        (name, value): np.maximum(-atoms[name] if value else atoms[name], 0)
        for name in names
        for value in (True, False)
    }
    costs = [sum(map(price.__getitem__, way.items())) for way in ways]

    def cheapest(name: str, value: bool) -> Array:
        options = (
            cost if name in way else cost + price[name, value]
            for way, cost in zip(ways, costs, strict=True)
            if way.get(name, value) == value
        )
        return reduce(np.minimum, options, np.full(1, CERTAIN, np.float32))

    return {name: cheapest(name, False) - cheapest(name, True) for name in names}
