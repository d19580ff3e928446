"""A document's logic over margins instead of truth values, for many rows and thresholds at once.

A leaf's margin is how far its log-odds lie above its threshold's. `not` negates a margin, `and`
takes the least and `or` the greatest. So a formula's margin has the sign of its truth value, and
its size is how far the thresholds can move before that changes. Unknown is a margin of zero.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.language.formulas import FALSE, TRUE, Formula, Gate, Variable
from logitext.logic.arithmetic import Comparisons
from logitext.logic.cases import forced, ways
from logitext.logic.theory import Theory, theory_of

Array = NDArray[Any]

CERTAIN = 1000.0
"""The margin of what no threshold changes: inputs, numbers, and a plain yes or no."""
# A constraint with more ways to hold is left out of the fit. It still applies to every verdict.
_MOST_WAYS = 64
_NUDGE = 0.05
"""The step of a finite difference, in log-odds."""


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
        self._linked = {name for each in self._ways for way in each for name in way}
        """The leaves that move other atoms' margins too."""
        self._linked |= {doubt.leaf for doubt in self._doubts.values()}
        self._rows = len(verdicts)

    def polarities(self, leaves: Sequence[str]) -> Array:
        """Return, by case and leaf, 1 if a yes can only help the case, -1 if only harm, else 0."""
        signs = [[sum(each.get(leaf, ())) for leaf in leaves] for each in self._signs]
        return np.array(signs, np.float32)

    def reads(self, leaves: Sequence[str]) -> NDArray[np.bool_]:
        """Return, by case and leaf, whether the one reads the other."""
        return np.array([[leaf in each for leaf in leaves] for each in self._signs])

    def of_cases(self, leaves: Mapping[str, Array]) -> list[Array]:
        """Return the margin of each of `cases`, when these leaves have these margins."""
        return self._evaluated(self._atoms(leaves))

    def of_leaves(self, leaves: Sequence[str], odds: Array) -> Array:
        """Return the same as one array, from one whose last axis is the leaf."""
        margins = self.of_cases(dict(zip(leaves, np.moveaxis(odds, -1, 0), strict=True)))
        return np.array([np.broadcast_to(each, odds.shape[:-1]) for each in margins])

    def gradient(
        self, leaves: Sequence[str], odds: Array, slope: Callable[[Array], Array]
    ) -> Array:
        """Return the gradient, in the leaves' margins, of a sum over the cases' margins.

        The last axis of `odds` is the leaf. `slope` gives the derivative in each case's margin.
        """
        named = dict(zip(leaves, np.moveaxis(odds, -1, 0), strict=True))
        atoms, shape = self._atoms(named), odds.shape[:-1]
        margins = np.array([np.broadcast_to(each, shape) for each in self._evaluated(atoms)])
        own = np.empty((len(atoms), *shape), np.float32)
        for place, each in enumerate(atoms.values()):
            own[place] = each
        # A case's margin is that of the atom that decides it, or its negative.
        total = np.zeros_like(own)
        for margin, weight in zip(margins, slope(margins), strict=True):
            decides = (np.abs(own) == np.abs(margin)) * np.sign(own * margin)
            total += decides * (weight / np.maximum(np.abs(decides).sum(axis=0), 1))
        by_atom = dict(zip(atoms, total, strict=True))
        by_leaf = {name: by_atom[name] for name in leaves}
        for name in self._linked.intersection(leaves):
            moved = self._atoms(named | {name: named[name] + _NUDGE})
            changed = (atom for atom in atoms if moved[atom] is not atoms[atom] or atom == name)
            by_leaf[name] = sum(by_atom[n] * (moved[n] - atoms[n]) / _NUDGE for n in changed)
        return np.stack(list(by_leaf.values()), axis=-1)

    def _atoms(self, leaves: Mapping[str, Array]) -> dict[str, Array]:
        """Return every atom's margin, once constraints are met and doubts are worked out."""
        atoms = {**self.log_odds, **leaves}
        for each in self._ways:
            atoms |= _repaired(each, atoms)
        for name, doubt in self._doubts.items():
            # A threshold takes the band of doubt along with it.
            edge, margin = np.log(doubt.confidence / (1 - doubt.confidence)), atoms[doubt.leaf]
            inside = (edge - np.abs(margin)).astype(np.float32)
            atoms[name] = np.where(self.movable[doubt.leaf], inside, atoms[name])
        return atoms

    def _evaluated(self, atoms: Mapping[str, Array]) -> list[Array]:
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


def chance(odds: Array) -> Array:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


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
    """Return the ways in which each atom can push the formula: through a constraint, either."""
    signs = defaultdict[Formula, set[int]](set, {formula: {1}})
    for node in reversed(formula.nodes):
        for term in node.terms:
            signs[term] |= {sign if isinstance(node, Gate) else -sign for sign in signs[node]}
    found = {node.name: signs[node] for node in formula.nodes if isinstance(node, Variable)}
    groups = {theory.group_of[name] for name in found if name in theory.group_of}
    return found | {atom: {1, -1} for g in groups if len(g.atoms) > 1 for atom in g.atoms}


def _gate(gate: Gate, terms: Sequence[Array]) -> Array:
    """Return the margin of the term that, truest first, brings the weights to the bound."""
    if gate.needs_all or gate.bound == 1:
        return reduce(np.minimum if gate.needs_all else np.maximum, terms)
    stacked = np.stack(np.broadcast_arrays(*terms), axis=-1)
    order = np.argsort(-stacked)
    deciding = (np.array(gate.weights)[order].cumsum(-1) < gate.bound).sum(-1, keepdims=True)
    return np.take_along_axis(stacked, np.take_along_axis(order, deciding, -1), -1)[..., 0]


def _repaired(ways: Sequence[Mapping[str, bool]], atoms: Mapping[str, Array]) -> dict[str, Array]:
    """Return, by atom, how much cheaper a constraint is to meet with the atom true than false.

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
