"""Boolean formulas: variables, comparisons of quantities, negations and gates.

A gate is true when the weights of its true terms reach its bound. That one form is `and`, `or`,
`AtLeast` and a compared `Sum`, so an algorithm on formulas has few cases. Formulas are made by
the functions here, which fold constants and share equal parts: equal formulas are one object, and
make cheap keys. Nothing here recurses, so definitions may be chained to any depth.
"""

import math
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

Scalar = bool | int | Decimal | str
"""A truth value, a number, or a named value."""
Values = Mapping[str, Scalar | None]
"""Values of variables; `None` or no entry means that there is none."""


class Quantity(NamedTuple):
    """A variable that is a number or, if it has `options`, one of those."""

    name: str
    whole: bool
    options: tuple[str, ...] = ()
    natural: bool = False
    """It is never negative."""


_T = TypeVar("_T")
_F = TypeVar("_F", bound="Formula")
Factors = tuple[tuple[Quantity, Fraction], ...]


class Formula:
    terms: tuple["Formula", ...] = ()
    reads: tuple[str, ...] = ()
    """The variables that it reads itself, rather than through its terms."""

    @cached_property
    def nodes(self) -> tuple["Formula", ...]:
        """Every part, left to right, each once and after its own terms."""
        return parts_of([self])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Its variables, left to right."""
        return tuple(dict.fromkeys(name for node in self.nodes for name in node.reads))

    @cached_property
    def is_tree(self) -> bool:
        """Whether no part or variable repeats, so that it can be true and false, or is constant."""
        nodes = self.nodes
        return sum(len(node.terms) for node in nodes) < len(nodes) and (
            sum(len(node.reads) for node in nodes) == len(self.names)
        )

    @cached_property
    def reads_once(self) -> bool:
        """Whether it is a tree with equal weights, so that each variable can change its value."""
        gates = (node for node in self.nodes if isinstance(node, Gate))
        return self.is_tree and all(set(gate.weights) <= {1} for gate in gates)

    def __invert__(self) -> "Formula":
        if isinstance(self, Not):
            return self.terms[0]
        if self in (TRUE, FALSE):
            return FALSE if self is TRUE else TRUE
        return _living.get(("not", self)) or _shared(("not", self), Not(self))

    def __and__(self, other: "Formula") -> "Formula":
        return all_of((self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return any_of((self, other))

    def __xor__(self, other: "Formula") -> "Formula":
        return either(self, ~other, other)

    def fold(self, combine: Callable[["Formula", list[_T]], _T]) -> _T:
        """Return what `combine` makes of it, from what it has made of each of its terms."""
        made: dict[Formula, _T] = {}
        for node in self.nodes:
            made[node] = combine(node, [made[term] for term in node.terms])
        return made[self]

    def rebuilt(self, swap: Callable[["Formula"], "Formula"]) -> "Formula":
        """Return it, simplified, with what `swap` makes of each variable and comparison."""
        return rebuild(self.nodes, swap).get(self, self)

    def replace(self, formulas: Mapping[str, "Formula"]) -> "Formula":
        """Return it with these formulas in the place of Boolean variables."""
        return self.rebuilt(lambda n: formulas.get(n.name, n) if isinstance(n, Variable) else n)

    def swapped(self, swaps: Mapping["Formula", "Formula"]) -> "Formula":
        """Return it with these formulas in the place of any parts."""
        return self.fold(
            lambda node, terms: swaps.get(node) or (with_terms(node, terms) if terms else node)
        )

    def renamed(self, names: Mapping[str, str]) -> "Formula":
        def swap(node: Formula) -> Formula:
            if not isinstance(node, Comparison):
                return variable(names.get(node.reads[0], node.reads[0]))
            return node.over(lambda q: q._replace(name=names.get(q.name, q.name)))

        return self.rebuilt(swap)

    def given(self, values: Values) -> "Formula":
        """Return what is left to decide once these variables have these values."""
        return self if values.keys().isdisjoint(self.names) else self.rebuilt(filling_in(values))


class Variable(Formula):
    def __init__(self, name: str) -> None:
        self.name = name
        self.reads = (name,)


class Comparison(Formula):
    """A weighted sum of quantities is at least its bound or, if `strict`, above it."""

    def __init__(self, factors: Factors, bound: Fraction, strict: bool) -> None:
        self.factors = factors
        self.bound = bound
        self.strict = strict
        self.reads = tuple(quantity.name for quantity, _ in factors)

    @cached_property
    def words(self) -> str:
        """As it could be written in a document."""
        parts = (
            f"{'+' if factor > 0 else '-'} {f'{abs(factor)} * ' * (abs(factor) != 1)}{name}"
            for (name, *_), factor in self.factors
        )
        bound = Decimal(self.bound.numerator) / self.bound.denominator
        spelt = f"{bound:f}" if bound == self.bound else self.bound
        return f"{' '.join(parts)[2:]} {'>' if self.strict else '>='} {spelt}"

    def over(self, swap: Callable[[Quantity], Quantity]) -> Formula:
        """Return the same comparison of other quantities."""
        return reaches({swap(q): factor for q, factor in self.factors}, self.bound, self.strict)

    def at(self, values: Values) -> Formula:
        known = {q: v for q, _ in self.factors if (v := values.get(q.name)) is not None}
        rest = {quantity: factor for quantity, factor in self.factors if quantity not in known}
        taken = sum(factor * Fraction(known[q]) for q, factor in self.factors if q in known)
        return reaches(rest, self.bound - taken, self.strict) if known else self


class Equality(Comparison):
    """A quantity is one of its options. The bound is that option's place."""

    def __init__(self, quantity: Quantity, option: str) -> None:
        place = quantity.options.index(option)
        super().__init__(((quantity, Fraction(1)),), Fraction(place), strict=False)
        self.quantity, self.option = quantity, option

    @cached_property
    def words(self) -> str:
        return f'{self.quantity.name} == "{self.option}"'

    def over(self, swap: Callable[[Quantity], Quantity]) -> Formula:
        return equals(swap(self.quantity), self.option)

    def at(self, values: Values) -> Formula:
        value = values.get(self.quantity.name)
        return self if value is None else constant(value == self.option)


class Not(Formula):
    def __init__(self, term: Formula) -> None:
        self.terms = (term,)

    @cached_property
    def nodes(self) -> tuple[Formula, ...]:
        return (*self.terms[0].nodes, self)


class Gate(Formula):
    def __init__(self, bound: int, weights: tuple[int, ...], terms: tuple[Formula, ...]) -> None:
        self.bound = bound
        self.weights = weights
        self.terms = terms
        self.needs_all = bound == sum(weights)


TRUE: Formula = Gate(0, (), ())
FALSE: Formula = Gate(1, (), ())

_living: WeakValueDictionary[Hashable, Formula] = WeakValueDictionary()


def _shared(key: Hashable, formula: _F) -> _F:
    return cast(_F, _living.setdefault(key, formula))


def parts_of(formulas: Iterable[Formula], known: Container[Formula] = ()) -> tuple[Formula, ...]:
    """Return the nodes of several formulas. A shared one comes once, and a `known` one never."""
    ordered: dict[Formula, None] = {}
    path: list[Formula] = []

    def unknown(terms: Iterable[Formula]) -> Iterator[Formula]:
        return filterfalse(known.__contains__, terms) if known else iter(terms)

    unvisited = [unknown(formulas)]
    while unvisited:
        for term in unvisited[-1]:
            if not term.terms:
                ordered[term] = None
            elif term not in ordered:
                path.append(term)
                unvisited.append(unknown(term.terms))
                break
        else:
            unvisited.pop()
            if path:
                ordered[path.pop()] = None
    return tuple(ordered)


def reachable(starts: Iterable[_T], successors: Callable[[_T], Iterable[_T]]) -> list[_T]:
    """Return the starts and all that they lead to, each once and followed by what it leads to."""
    found: dict[_T, None] = {}
    pending = list(starts)[::-1]
    while pending:
        if (item := pending.pop()) not in found:
            found[item] = None
            pending += list(successors(item))[::-1]
    return list(found)


def polarities(formula: Formula) -> tuple[set[Formula], set[Formula]]:
    """Return the parts whose being true can help to make it true, and those that can harm it."""
    helps, harms = {formula}, set[Formula]()
    for node in reversed(formula.nodes):
        for own, opposite in ((helps, harms), (harms, helps)):
            if node in own:
                (opposite if isinstance(node, Not) else own).update(node.terms)
    return helps, harms


def helpful_values(formula: Formula) -> dict[str, bool]:
    """Return, for each Boolean that pulls only one way, the value that helps it to hold."""
    helps, harms = polarities(formula)
    return {node.name: node in helps for node in helps ^ harms if isinstance(node, Variable)}


def rebuild(parts: Iterable[Formula], swap: Callable[[Formula], Formula]) -> dict[Formula, Formula]:
    """What `rebuilt` makes of each of these parts, which follow their terms, if it changes."""
    new: dict[Formula, Formula] = {}
    are_unchanged = new.keys().isdisjoint
    for node in parts:
        if node.reads:
            if (swapped := swap(node)) is not node:
                new[node] = swapped
        elif not are_unchanged(node.terms):
            new[node] = with_terms(node, tuple(map(new.get, node.terms, node.terms)))
    return new


def filling_in(values: Values) -> Callable[[Formula], Formula]:
    """Return the swap that gives variables and comparisons these values."""

    def swap(atom: Formula) -> Formula:
        if isinstance(atom, Comparison):
            return atom.at(values)
        value = values.get(atom.reads[0])
        return atom if value is None else TRUE if value else FALSE

    return swap


def with_terms(node: Formula, terms: Sequence[Formula]) -> Formula:
    """Return the same gate or negation of other terms."""
    if not isinstance(node, Gate):
        return ~terms[0]
    if node.needs_all:
        return FALSE if FALSE in terms else all_of(terms)
    if node.bound == 1:
        return TRUE if TRUE in terms else any_of(terms)
    return at_least(node.bound, zip(node.weights, terms, strict=True))


def constant(value: bool) -> Formula:
    return TRUE if value else FALSE


def variable(name: str) -> Formula:
    return _shared(name, Variable(name))


def reaches(factors: Mapping[Quantity, Fraction], bound: Fraction | int, strict: bool) -> Formula:
    """Return a comparison in its one form, however it was scaled or turned round."""
    ordered = sorted((quantity, factor) for quantity, factor in factors.items() if factor)
    if not ordered:
        return constant(bound < 0 if strict else bound <= 0)
    numerators, denominators = zip(*(f.as_integer_ratio() for _, f in ordered), strict=True)
    turned = numerators[0] < 0
    scale = Fraction(math.lcm(*denominators), math.gcd(*numerators)) * (-1 if turned else 1)
    bound, strict = bound * scale, strict != turned
    if all(quantity.whole for quantity, _ in ordered):
        bound, strict = Fraction(math.floor(bound) + 1 if strict else math.ceil(bound)), False
    if bound <= 0 and all(quantity.natural and factor * scale > 0 for quantity, factor in ordered):
        return constant(not turned)
    parts = (tuple((quantity, factor * scale) for quantity, factor in ordered), bound, strict)
    comparison = _shared(("reaches", parts), Comparison(*parts))
    return ~comparison if turned else comparison


def equals(quantity: Quantity, option: str) -> Formula:
    if option not in quantity.options or len(quantity.options) == 1:
        return constant(option in quantity.options)
    return _shared((quantity, option), Equality(quantity, option))


def literal(name: str, value: bool) -> Formula:
    return variable(name) if value else ~variable(name)


def having(values: Mapping[str, bool]) -> Formula:
    return all_of(literal(name, value) for name, value in values.items())


def either(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return then if then is otherwise else (condition & then) | (~condition & otherwise)


def difference(one: Formula, other: Formula) -> Formula:
    """Return when two formulas differ. The terms that they share appear once, as conditions."""
    conditions: list[Formula] = []
    while one is not other:
        if isinstance(one, Not) and isinstance(other, Not):
            one, other = ~one, ~other
        elif shared := set(conjuncts(one)).intersection(conjuncts(other)):
            conditions += filter(shared.__contains__, conjuncts(one))
            one, other = (all_of(t for t in conjuncts(f) if t not in shared) for f in (one, other))
        else:
            # The branches of a ladder are alike whatever the order of their conditions.
            ours = {frozenset(conjuncts(term)): term for term in disjuncts(one)}
            theirs = {frozenset(conjuncts(term)): term for term in disjuncts(other)}
            if ours.keys().isdisjoint(theirs):
                return all_of([*conditions, one ^ other])
            conditions += (~term for key, term in ours.items() if key in theirs)
            one = any_of(term for key, term in ours.items() if key not in theirs)
            other = any_of(term for key, term in theirs.items() if key not in ours)
    return FALSE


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
    """Return the formula that the weights of the true terms add up to `bound` or more."""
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
