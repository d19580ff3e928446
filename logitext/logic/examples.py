"""Find one plain case of a formula: little in it is true, and its numbers are on a boundary."""

from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.language.formulas import Formula, Scalar, all_of, variable
from logitext.logic.arithmetic import Comparisons
from logitext.logic.sat import Solver


class Undecided(LogitextError):
    """A question about the logic that we can answer neither way. The message says why."""


def constraints_of(doc: Document) -> Formula:
    return all_of(doc.expand(rule.formula) for rule in doc.constraints)


def example(doc: Document, formula: Formula) -> dict[str, Scalar] | None:
    """A value for every atom, such that the constraints and this formula over atoms hold."""
    formula &= constraints_of(doc)
    solver = Solver(formula)
    if not solver.allows(()):
        return None
    numbers: dict[str, Scalar] = {}
    if quantities := list(doc.quantities.values()):
        comparisons = Comparisons([formula])
        cell = _least(solver, dict(comparisons.by_name))
        found = comparisons.numbers(cell, quantities) or solver.example((), quantities)
        if found is None:
            raise Undecided("the only cases need a fraction that no decimal spells")
        numbers.update(found)
        solver.require(all_of(doc.claim(name, number) for name, number in found.items()))
    truths = _least(solver, {name: variable(name) for name in formula.names if name not in numbers})
    return dict.fromkeys(doc.atoms, False) | truths | numbers


def _least(solver: Solver, formulas: dict[str, Formula]) -> dict[str, bool]:
    """Later ones are made false first, so that an example uses the document's first clauses."""
    names = list(formulas)[::-1]
    granted = solver.grant((), [~formulas[name] for name in names]) or []
    return {name: not is_false for name, is_false in zip(names, granted, strict=True)}
