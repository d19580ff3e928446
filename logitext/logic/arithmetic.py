"""Treat comparisons as Booleans of their own, and find plain values that satisfy a formula.

In a plain case little is true, and the numbers are on a boundary.
"""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import islice, pairwise

from logitext.errors import InputError, LogitextError
from logitext.language.document import Document
from logitext.language.formulas import (
    Comparison,
    Equality,
    Formula,
    Quantity,
    Scalar,
    all_of,
    any_of,
    at_least,
    equals,
    having,
    reaches,
    variable,
)
from logitext.logic.cases import independent_parts
from logitext.logic.sat import Solver, satisfiable

MAX_CELLS = 20_000
# How far past a strict bound a real number is put: a cent, as most of them are money.
_STEP = Fraction(1, 100)


class Comparisons:
    """The comparisons of some formulas. Each stands as a variable named by its own words."""

    def __init__(self, formulas: Iterable[Formula]) -> None:
        nodes = (node for formula in formulas for node in formula.nodes)
        self.by_name = {node.words: node for node in nodes if isinstance(node, Comparison)}
        self._stand_ins: dict[Formula, Formula] = {c: variable(n) for n, c in self.by_name.items()}

    @cached_property
    def consistent(self) -> Formula:
        """What arithmetic says of those variables, such as that `n > 5` implies `n > 3`."""
        related = independent_parts(all_of(self.by_name.values()))
        return all_of(map(_consistent, related))

    def abstract(self, formula: Formula) -> Formula:
        return formula.rebuilt(lambda node: self._stand_ins.get(node, node))

    def numbers(
        self, values: Mapping[str, bool], quantities: Iterable[Quantity]
    ) -> dict[str, Scalar] | None:
        """Return numbers that give the comparisons these values, on boundaries if they can be.

        A named value is the first that will do. It is `None` if only fractions that no decimal
        spells would.
        """
        asked = [(self.by_name[n], value) for n, value in values.items() if n in self.by_name]
        quantities = list(quantities)
        numbers = [quantity for quantity in quantities if not quantity.options]
        wishes = [reaches({quantity: Fraction(1)}, Fraction(0), False) for quantity in numbers]
        wishes += [_on_the_boundary(c, value) for c, value in asked if not isinstance(c, Equality)]
        wishes += [reaches({quantity: Fraction(1)}, Fraction(1), False) for quantity in numbers]
        for quantity in quantities:
            options = (equals(quantity, option) for option in quantity.options)
            wishes += islice((each for each in options if (each, False) not in asked), 1)
        solver = Solver(all_of(c if value else ~c for c, value in asked))
        held = solver.prefer((), wishes) or []
        kept = [wish for wish, is_kept in zip(wishes, held, strict=False) if is_kept]
        return solver.example(kept, quantities) or solver.example((), quantities)


def _consistent(related: Formula) -> Formula:
    comparisons = [node for node in related.nodes if isinstance(node, Comparison)]
    if comparisons and isinstance(first := comparisons[0], Equality):
        taken = [(1, variable(each.words)) for each in comparisons]
        lists_all = len(taken) == len(first.quantity.options)
        return at_least(int(lists_all), taken) & ~at_least(2, taken)
    if len({each.factors for each in comparisons}) > 1:
        return any_of(map(having, _cells(comparisons)))
    # Bounds on one sum need no search: each implies the one below it.
    rising = sorted(comparisons, key=lambda each: (each.bound, each.strict))
    return all_of(variable(low.words) | ~variable(high.words) for low, high in pairwise(rising))


def _cells(comparisons: list[Comparison]) -> Iterator[dict[str, bool]]:
    """Yield every combination of truth values that these comparisons can have together."""
    solver, found = Solver(all_of(())), 0
    pending: list[list[Formula]] = [[]]
    while pending:
        held = pending.pop()
        if len(held) < len(comparisons):
            following = comparisons[len(held)]
            pending += filter(solver.allows, ([*held, following], [*held, ~following]))
        elif (found := found + 1) > MAX_CELLS:
            raise InputError(f"the comparisons combine in more than {MAX_CELLS:,} ways")
        else:
            yield {c.words: c is h for c, h in zip(comparisons, held, strict=True)}


def _on_the_boundary(comparison: Comparison, value: bool) -> Formula:
    """Return the formula that the comparison only just has this value."""
    factors = dict(comparison.factors)
    step = 1 if all(quantity.whole for quantity in factors) else _STEP
    edge = comparison.bound
    if value == comparison.strict:
        edge += step if value else -step
    return reaches(factors, edge, False) & ~reaches(factors, edge, True)


class Undecided(LogitextError):
    """A question about the logic that we can answer neither way. The message says why."""


def example(doc: Document, formula: Formula) -> dict[str, Scalar] | None:
    """Return a value for every atom, such that the constraints and this formula over atoms hold."""
    values = plain_case(formula & doc.allowed, doc.quantities.values())
    return None if values is None else dict.fromkeys(doc.atoms, False) | values


def plain_case(formula: Formula, more: Iterable[Quantity] = ()) -> dict[str, Scalar] | None:
    """Return values that satisfy it, for its own variables and for any `more` numbers."""
    if not satisfiable(formula):
        return None
    if (numbers := plain_numbers(formula, more)) is None:
        raise Undecided("the only cases need a fraction that no decimal spells")
    truths = {name: variable(name) for name in formula.names if name not in numbers}
    return numbers | _least(formula.given(numbers), truths)


def plain_numbers(formula: Formula, more: Iterable[Quantity]) -> dict[str, Scalar] | None:
    """Return the numbers of a plain case of a satisfiable formula, if decimals can spell them."""
    comparisons = Comparisons([formula])
    own = (quantity for each in comparisons.by_name.values() for quantity, _ in each.factors)
    if not (quantities := tuple(dict.fromkeys([*more, *own]))):
        return {}
    cell = _least(formula, comparisons.by_name)
    return comparisons.numbers(cell, quantities) or Solver(formula).example((), quantities)


def _least(holding: Formula, formulas: Mapping[str, Formula]) -> dict[str, bool]:
    """Return their values. Later ones are made false first, so examples use the first clauses."""
    names = list(formulas)[::-1]
    falses = Solver(holding).prefer((), [~formulas[name] for name in names]) or []
    return {name: not is_false for name, is_false in zip(names, falses, strict=True)}
