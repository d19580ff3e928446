"""Ask many questions of a large set of formulas that changes little between them.

Z3 takes time in the size of the whole set for each. Here every premise keeps a *support*: values
of a few variables that make it true. A question changes some values, and only the premises that
rested on those need new support. What a short search does not settle goes to Z3.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from logitext.language.formulas import (
    TRUE,
    Comparison,
    Equality,
    Factors,
    Formula,
    Gate,
    Not,
    parts_of,
)
from logitext.logic.sat import Solver, is_score

_MOST_DEAD_ENDS = 64
_REFUTED = 3

_Signed = tuple[Formula, bool]
_Need = tuple[Formula, bool, _Signed | None]
"""A part, the value that it must take, and the premise that this supports, if any."""
_Choices = tuple[_Need, "_Choices"] | None
_Point = tuple[Fraction | float, bool]
_BELOW_ALL, _ABOVE_ALL = (-math.inf, False), (math.inf, False)


class _Range(NamedTuple):
    """Where a sum of quantities lies."""

    factors: Factors
    low: _Point
    high: _Point


_Domain = _Range | frozenset[bool | str]
"""What a variable may still be: part of a range, or one of a few values."""
_TRUTHS: dict[bool, _Domain] = {value: frozenset([value]) for value in (False, True)}


class PremiseSet:
    def __init__(self, fixed: Formula = TRUE) -> None:
        self.added: Counter[Formula] = Counter()
        self._fixed = fixed
        self._parts = Counter(_conjuncts(fixed))
        self._unsupported = dict.fromkeys(self._parts)
        self._domains: dict[str, _Domain] = {}
        self._resting_on: dict[str, dict[_Signed, None]] = {}
        self._depths: dict[Formula, int] = {}

    def add(self, *formulas: Formula) -> None:
        for formula in formulas:
            self.added[formula] += 1
            for part in _conjuncts(formula):
                self._parts[part] += 1
                self._unsupported[part] = None

    def remove(self, *formulas: Formula) -> None:
        for formula in formulas:
            self.added[formula] -= 1
            if not self.added[formula]:
                del self.added[formula]
            self._parts.subtract(_conjuncts(formula))

    def allow(self, formulas: Iterable[Formula] = ()) -> bool:
        """Whether the premises and these formulas can hold together."""
        asked = list(formulas)
        answer = self._support_all() and self._support([(f, True, None) for f in asked[::-1]])
        return self._solver.allows([*asked, *self.added]) if answer is None else answer

    def hold_without(self, name: str) -> bool:
        """Whether a short search finds values of other variables that make every premise true."""
        return bool(self._support_all() and self._support(self._relying(name), name))

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._fixed)

    def _relying(self, name: str) -> list[_Need]:
        return [(*part, part) for part in self._resting_on.get(name, ()) if self._parts[part]]

    def _support_all(self) -> bool | None:
        while self._unsupported:
            part, _ = self._unsupported.popitem()
            if self._parts[part] and not (answer := self._support([(*part, part)])):
                self._unsupported[part] = None  # It is tried first, so that failing again is quick.
                return answer
        return True

    def _support(self, needs: list[_Need], avoided: str | None = None) -> bool | None:
        """Meet the needs and keep the premises supported, by backtracking. `None` in doubt."""
        met: dict[_Need, None] = {}
        domains: dict[str, _Domain] = {}
        trail: list[tuple[str, _Domain | None]] = []
        forks: list[tuple[Iterator[list[_Need]], _Choices, int, int]] = []
        choices: _Choices = None
        dead_ends, is_exhaustive = 0, True

        def narrow(atom: Formula, value: bool) -> bool:
            nonlocal is_exhaustive
            wanted = _domain(atom, value)
            for name in atom.reads:
                old, standing = domains.get(name), self._domains.get(name)
                if name == avoided or not (new := _common(wanted, old)):
                    if isinstance(old, _Range) and isinstance(wanted, _Range):
                        is_exhaustive &= _are_comparable(old, wanted)
                    return False
                trail.append((name, old))
                domains[name] = new
                if not _common(new, standing) and (old is None or _common(old, standing)):
                    needs.extend(self._relying(name))
            return True

        while needs or choices:
            if needs:
                node, value, premise = need = needs.pop()
                if need in met:
                    continue
                met[need] = None
                if isinstance(node, Not) or _needs_every_term(node, value):
                    sign = value != isinstance(node, Not)
                    needs += [(term, sign, premise) for term in node.terms]
                    continue
                if isinstance(node, Gate):
                    choices = (need, choices)  # after all that leaves no choice
                    continue
                if narrow(node, value):
                    continue
                if (dead_ends := dead_ends + 1) > _MOST_DEAD_ENDS:
                    return None
            elif choices:
                need, choices = choices
                is_exhaustive &= not is_score(need[0])
                forks.append((self._ways(need, domains), choices, len(met), len(trail)))

            while forks:
                ways, choices, were_met, were_narrowed = forks[-1]
                while len(met) > were_met:
                    met.popitem()
                while len(trail) > were_narrowed:
                    name, old = trail.pop()
                    if old:
                        domains[name] = old
                    else:
                        del domains[name]
                if needs := next(ways, []):
                    break
                forks.pop()
            else:
                return False if is_exhaustive else None
        self._keep(domains, met)
        return True

    def _ways(self, need: _Need, domains: dict[str, _Domain]) -> Iterator[list[_Need]]:
        """Sets of terms that give a gate its value, beginning with those that disturb least."""
        gate, value, premise = need
        assert isinstance(gate, Gate)

        def disturbance(term: Formula) -> int:
            atom, sign = (term.terms[0], not value) if isinstance(term, Not) else (term, value)
            if not atom.reads:
                return 1
            wanted, name = _domain(atom, sign), atom.reads[0]
            if name in domains:
                is_refuted = isinstance(wanted, frozenset)
                return 0 if _common(wanted, domains[name]) else _REFUTED if is_refuted else 2
            is_free = _common(wanted, self._domains.get(name)) or not self._resting_on.get(name)
            return 0 if is_free else 2

        enough = gate.bound if value else sum(gate.weights) - gate.bound + 1
        # A shallow term goes first, or each link of a chain would be supported from its far end.
        depths = self._depths
        for part in parts_of([gate], known=depths):
            depths[part] = 1 + max(map(depths.__getitem__, part.terms), default=0)
        ranked = sorted((disturbance(t), depths[t], place) for place, t in enumerate(gate.terms))
        terms = [(gate.terms[at], gate.weights[at]) for rank, _, at in ranked if rank != _REFUTED]
        for first in range(len(terms)):
            end, weight = first, 0
            while weight < enough and end < len(terms):
                end, weight = end + 1, weight + terms[end][1]
            if weight < enough:
                return
            yield [(term, value, premise) for term, _ in terms[first:end]]

    def _keep(self, domains: dict[str, _Domain], met: Iterable[_Need]) -> None:
        for name, new in domains.items():
            if not (both := _common(new, self._domains.get(name))):
                self._resting_on.pop(name, None)
            self._domains[name] = both or new
        for node, _, premise in met:
            if premise:
                for name in node.reads:
                    self._resting_on.setdefault(name, {})[premise] = None


def _domain(atom: Formula, value: bool) -> _Domain:
    if not isinstance(atom, Comparison):
        return _TRUTHS[value]
    if isinstance(atom, Equality):
        named = frozenset([atom.option])
        return named if value else frozenset(atom.quantity.options) - named
    point = (atom.bound, atom.strict)
    return _Range(atom.factors, *((point, _ABOVE_ALL) if value else (_BELOW_ALL, point)))


def _common(one: _Domain, other: _Domain | None) -> _Domain | None:
    """What is sure to lie in both, if anything."""
    if other is None or other is one:
        return one
    if isinstance(one, frozenset):
        return one.intersection(other) or None
    assert isinstance(other, _Range)  # A name has one type.
    low, high = max(one.low, other.low), min(one.high, other.high)
    return _Range(one.factors, low, high) if low < high and _are_comparable(one, other) else None


def _are_comparable(one: _Range, other: _Range) -> bool:
    """They are of one sum, which skips no value. Of two counts, `2 * m + 3 * n` is never 1."""
    return one.factors == other.factors and not all(q.natural and f > 1 for q, f in one.factors)


def _needs_every_term(node: Formula, value: bool) -> bool:
    return isinstance(node, Gate) and (node.needs_all if value else node.bound == 1)


def _conjuncts(formula: Formula) -> list[_Signed]:
    """Its smallest parts that must each have a value. Small premises are cheap to support anew."""
    parts, pending, seen = [], [(formula, True)], set()
    while pending:
        node, value = part = pending.pop()
        if part in seen:
            continue
        seen.add(part)
        if isinstance(node, Not) or _needs_every_term(node, value):
            pending += [(term, value != isinstance(node, Not)) for term in node.terms]
        else:
            parts.append(part)
    return parts
