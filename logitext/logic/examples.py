"""Find one plain case of a formula: little in it is true, and its numbers are on a boundary."""

from collections.abc import Iterable

from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.language.formulas import Formula, Quantity, Scalar, variable
from logitext.logic.arithmetic import Comparisons
from logitext.logic.sat import Solver


class Undecided(LogitextError):
    """A question about the logic that we can answer neither way. The message says why."""


def example(doc: Document, formula: Formula) -> dict[str, Scalar] | None:
    """A value for every atom, such that the constraints and this formula over atoms hold."""
    values = plain_case(formula & doc.allowed, doc.quantities.values())
    return None if values is None else dict.fromkeys(doc.atoms, False) | values


def plain_case(formula: Formula, more: Iterable[Quantity] = ()) -> dict[str, Scalar] | None:
    """Values that satisfy it, for its own variables and for any `more` numbers."""
    solver = Solver(formula)
    if not solver.allows(()):
        return None
    comparisons = Comparisons([formula])
    own = (quantity for each in comparisons.by_name.values() for quantity, _ in each.factors)
    numbers: dict[str, Scalar] = {}
    if quantities := list(dict.fromkeys([*more, *own])):
        cell = _least(solver, dict(comparisons.by_name))
        found = comparisons.numbers(cell, quantities) or solver.example((), quantities)
        if found is None:
            raise Undecided("the only cases need a fraction that no decimal spells")
        numbers.update(found)
        solver.require(formula.given(numbers))
    truths = {name: variable(name) for name in formula.names if name not in numbers}
    return numbers | _least(solver, truths)


def _least(solver: Solver, formulas: dict[str, Formula]) -> dict[str, bool]:
    """Later ones are made false first, so that an example uses the document's first clauses."""
    names = list(formulas)[::-1]
    granted = solver.grant((), [~formulas[name] for name in names]) or []
    return {name: not is_false for name, is_false in zip(names, granted, strict=True)}
