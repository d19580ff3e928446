"""Find one plain case of a formula: little in it is true, and its numbers are on a boundary."""

from collections.abc import Iterable, Mapping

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
    solver, comparisons = Solver(formula), Comparisons([formula])
    if (cell := _least(solver, comparisons.by_name)) is None:
        return None
    own = (quantity for each in comparisons.by_name.values() for quantity, _ in each.factors)
    numbers: dict[str, Scalar] = {}
    if quantities := tuple(dict.fromkeys([*more, *own])):
        found = comparisons.numbers(cell, quantities) or solver.example((), quantities)
        if found is None:
            raise Undecided("the only cases need a fraction that no decimal spells")
        numbers, solver = found, Solver(formula.given(found))
    truths = {name: variable(name) for name in formula.names if name not in numbers}
    return numbers | (_least(solver, truths) or {})


def _least(solver: Solver, formulas: Mapping[str, Formula]) -> dict[str, bool] | None:
    """Their values. Later ones are made false first, so that an example uses the first clauses."""
    names = list(formulas)[::-1]
    falses = solver.prefer((), [~formulas[name] for name in names])
    return None if falses is None else {n: not each for n, each in zip(names, falses, strict=True)}
