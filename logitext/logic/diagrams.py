"""Sets of states as reduced, ordered binary decision diagrams.

A fixed point ends when a set stops growing, so equal sets must look the same. Formulas do not
promise that; here a set is a number, and equal sets are the same number.
"""

import sys
from collections.abc import Container, Mapping

from logitext.language.formulas import Formula, Gate, Variable
from logitext.logic.cases import TooHard

EMPTY, FULL = 0, 1
_BOTTOM = sys.maxsize


class Diagrams:
    """Variables are numbered levels, and the lowest is tested first."""

    def __init__(self, most_steps: int) -> None:
        self._nodes = [(_BOTTOM, EMPTY, EMPTY), (_BOTTOM, FULL, FULL)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._steps_left = most_steps

    def bit(self, level: int) -> int:
        return self._node(level, EMPTY, FULL)

    def both(self, one: int, other: int) -> int:
        return self.either(one, other, EMPTY)

    def union(self, one: int, other: int) -> int:
        return self.either(one, FULL, other)

    def outside(self, one: int) -> int:
        return self.either(one, EMPTY, FULL)

    def either(self, condition: int, then: int, otherwise: int) -> int:
        if condition <= FULL or then == otherwise:
            return then if condition else otherwise
        if (then, otherwise) == (FULL, EMPTY):
            return condition
        key = (condition, then, otherwise)
        if key not in self._choices:
            nodes = [self._nodes[each] for each in key]
            top = min(nodes)[0]
            lows, highs = zip(
                *[n[1:] if n[0] == top else (k, k) for k, n in zip(key, nodes, strict=True)],
                strict=True,
            )
            self._choices[key] = self._node(top, self.either(*lows), self.either(*highs))
        return self._choices[key]

    def of(self, formula: Formula, variables: Mapping[str, int]) -> int:
        """The set that a formula without numbers describes, given the set of each variable."""

        def combine(node: Formula, terms: list[int]) -> int:
            if isinstance(node, Variable):
                return variables[node.name]
            return self._gate(node, terms) if isinstance(node, Gate) else self.outside(*terms)

        return formula.fold(combine)

    def forget(self, root: int, levels: Container[int], shift: int = 0) -> int:
        """Return the set with these variables free, and the others moved by so many levels."""
        done = {EMPTY: EMPTY, FULL: FULL}

        def visit(number: int) -> int:
            if number not in done:
                level, low, high = self._nodes[number]
                parts = visit(low), visit(high)
                is_gone = level in levels
                done[number] = self.union(*parts) if is_gone else self._node(level + shift, *parts)
            return done[number]

        return visit(root)

    def member(self, root: int) -> set[int]:
        """The true variables of one member of a set that has some: false wherever it can be."""
        true = set()
        while root != FULL:
            level, low, high = self._nodes[root]
            if low == EMPTY:
                true.add(level)
            root = low or high
        return true

    def _gate(self, gate: Gate, terms: list[int]) -> int:
        # Before each term, the weights that may still be missing and can still be found.
        missing, to_come = [{gate.bound}], sum(gate.weights)
        for weight in gate.weights:
            to_come -= weight
            missing.append({n for m in missing[-1] for n in (m, m - weight) if 0 < n <= to_come})
            self._spend(len(missing[-1]))
        sets: dict[int, int] = {}
        for term, weight, needs in list(zip(terms, gate.weights, missing, strict=False))[::-1]:
            sets = {
                need: self.either(
                    term,
                    FULL if need <= weight else sets.get(need - weight, EMPTY),
                    sets.get(need, EMPTY),
                )
                for need in needs
            }
        return sets.get(gate.bound, FULL if gate.needs_all else EMPTY)

    def _node(self, level: int, low: int, high: int) -> int:
        self._spend(1)
        if low == high:
            return low
        number = self._numbers.setdefault((level, low, high), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((level, low, high))
        return number

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooHard
