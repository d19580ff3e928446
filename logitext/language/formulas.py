"""Boolean formulas: variables, negations and gates.

A gate is true when the weights of its true terms reach its bound. That one form is `and`, `or`,
`AtLeast` and a compared `Sum`, so an algorithm on formulas has three cases. Formulas are made by
the functions here, which fold constants and share equal parts: equal formulas are one object, and
make cheap keys. Nothing here recurses, so definitions may be chained to any depth.
"""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TypeVar, cast
from weakref import WeakValueDictionary

Values = Mapping[str, bool | None]
"""Values of variables; `None` or no entry means that there is none."""


class Formula:
    terms: tuple["Formula", ...] = ()

    @cached_property
    def nodes(self) -> tuple["Formula", ...]:
        """Every part, left to right, each once and after its own terms."""
        ordered: dict[Formula, None] = {}
        path = [(self, iter(self.terms))]
        while path:
            node, terms = path[-1]
            term = next((term for term in terms if term not in ordered), None)
            if term is None:
                ordered[node] = None
                path.pop()
            else:
                path.append((term, iter(term.terms)))
        return tuple(ordered)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Its variables, left to right."""
        return tuple(node.name for node in self.nodes if isinstance(node, Variable))

    @cached_property
    def reads_once(self) -> bool:
        """No part is repeated or outweighed. Then each variable can change its value."""
        return sum(len(node.terms) for node in self.nodes) < len(self.nodes) and all(
            weight == 1 for node in self.nodes if isinstance(node, Gate) for weight in node.weights
        )

    def __invert__(self) -> "Formula":
        if isinstance(self, Not):
            return self.terms[0]
        if self in (TRUE, FALSE):
            return FALSE if self is TRUE else TRUE
        return _shared(("not", self), Not(self))

    def __and__(self, other: "Formula") -> "Formula":
        return all_of((self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return any_of((self, other))

    def __xor__(self, other: "Formula") -> "Formula":
        return either(self, ~other, other)

    def replace(self, replacements: Mapping[str, "Formula"]) -> "Formula":
        """Put formulas in the place of variables, and simplify."""
        new: dict[Formula, Formula] = {}
        for node in self.nodes:
            if isinstance(node, Variable):
                new[node] = replacements.get(node.name, node)
            elif (terms := tuple(new[term] for term in node.terms)) == node.terms:
                new[node] = node
            elif isinstance(node, Gate):
                new[node] = at_least(node.bound, zip(node.weights, terms, strict=True))
            else:
                new[node] = ~terms[0]
        return new[self]

    def given(self, values: Values) -> "Formula":
        """What is left to decide once these variables have these values."""
        known = {n: constant(value) for n in self.names if (value := values.get(n)) is not None}
        return self.replace(known) if known else self


class Variable(Formula):
    def __init__(self, name: str) -> None:
        self.name = name


class Not(Formula):
    def __init__(self, term: Formula) -> None:
        self.terms = (term,)


class Gate(Formula):
    def __init__(self, bound: int, weights: tuple[int, ...], terms: tuple[Formula, ...]) -> None:
        self.bound = bound
        self.weights = weights
        self.terms = terms
        self.needs_all = bound == sum(weights)


TRUE: Formula = Gate(0, (), ())
FALSE: Formula = Gate(1, (), ())

_F = TypeVar("_F", bound=Formula)
_living: WeakValueDictionary[Hashable, Formula] = WeakValueDictionary()


def _shared(key: Hashable, formula: _F) -> _F:
    return cast(_F, _living.setdefault(key, formula))


def constant(value: bool) -> Formula:
    return TRUE if value else FALSE


def variable(name: str) -> Formula:
    return _shared(name, Variable(name))


def literal(name: str, value: bool) -> Formula:
    return variable(name) if value else ~variable(name)


def having(values: Mapping[str, bool]) -> Formula:
    return all_of(literal(name, value) for name, value in values.items())


def either(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return then if then is otherwise else (condition & then) | (~condition & otherwise)


def all_of(terms: Iterable[Formula]) -> Formula:
    flat = dict.fromkeys(part for term in terms for part in conjuncts(term))
    return FALSE if FALSE in flat else _plain_gate(len(flat), tuple(flat))


def any_of(terms: Iterable[Formula]) -> Formula:
    flat = dict.fromkeys(part for term in terms for part in disjuncts(term))
    return TRUE if TRUE in flat else _plain_gate(1, tuple(flat))


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.terms if isinstance(formula, Gate) and formula.needs_all else (formula,)


def disjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.terms if isinstance(formula, Gate) and formula.bound == 1 else (formula,)


def at_least(bound: int, weighted: Iterable[tuple[int, Formula]]) -> Formula:
    """True when the weights of the true terms add up to `bound` or more."""
    weights: dict[Formula, int] = {}
    for weight, term in weighted:
        if weight < 0:
            bound, weight, term = bound - weight, -weight, ~term
        if term is TRUE:
            bound -= weight
        elif weight and term is not FALSE:
            weights[term] = weights.get(term, 0) + weight
    total = sum(weights.values())
    if not 0 < bound <= total:
        return constant(bound <= 0)
    lightest = min(weights.values())
    if bound <= lightest:
        return any_of(weights)
    if bound > total - lightest:
        return all_of(weights)
    parts = (bound, tuple(weights.values()), tuple(weights))
    return _shared(parts, Gate(*parts))


def _plain_gate(bound: int, terms: tuple[Formula, ...]) -> Formula:
    if len(terms) < 2:
        return terms[0] if terms else constant(bound == 0)
    return _shared((bound, terms), Gate(bound, (1,) * len(terms), terms))
