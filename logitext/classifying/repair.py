"""Mend a group's answers where they break its constraint."""

import math

from logitext.classifying.verdict import Findings
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.language.formulas import Formula, Scalar
from logitext.logic.cases import TooHard, cheapest_change
from logitext.logic.sat import Solver
from logitext.logic.theory import allows

# No judge is surer than this, whatever it says; it keeps a plain yes or no finite.
_SUREST = 1 - 1e-6


def cost_of_changing(probability: float) -> int:
    """Return the answer's log-odds, so that the cheapest change is the likeliest one."""
    sureness = min(max(probability, 1 - probability), _SUREST)
    return 1 + round(1000 * math.log(sureness / (1 - sureness)))


def repair(doc: Document, findings: Findings, constraint: Formula) -> None:
    """Make the likeliest change that satisfies the constraint. A tie leaves its leaves unknown."""
    if allows(constraint, tuple(findings.values.items())):
        return
    constraint = constraint.given(_fitting_numbers(doc, findings, constraint))
    judged = {name: value for name, value in findings.values.items() if isinstance(value, bool)}
    costs = {name: cost_of_changing(findings.probabilities[name]) for name in judged}
    try:
        change = cheapest_change(constraint, judged, costs)
    except TooHard:
        for name in judged:
            findings.fail(name, "the answers break too many linked constraints to be mended")
        return
    assert change is not None, "the given values were checked against the constraints at the start"
    rivals = listed(name for name in judged if name in change.tied)
    for name in judged:
        if name in change.tied:
            findings.fail(name, f"the answers for {rivals} break a constraint and are equally sure")
        elif name in change.flipped:
            findings.values[name] = not judged[name]


def _fitting_numbers(doc: Document, findings: Findings, constraint: Formula) -> dict[str, Scalar]:
    """Return the numbers that fit. The others become unknown, having no opposite to change to."""
    numbers = {n: v for n, v in findings.values.items() if v is not None and n in doc.quantities}
    while not allows(constraint, tuple(numbers.items())):
        claims = {doc.claim(name, value): name for name, value in numbers.items()}
        blamed = [claims[claim] for claim in Solver(constraint).blame(list(claims))]
        for name in blamed:
            findings.fail(name, f"the reading of {listed(blamed)} breaks a constraint")
            del numbers[name]
    return numbers
