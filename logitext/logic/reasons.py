"""Find a few values that force a formula, preferring those that we are surest of."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from logitext.language.formulas import TRUE, Comparison, Formula, Gate, Scalar, Values, Variable
from logitext.logic.cases import essential


class _Support(NamedTuple):
    """Variables that give a part its value, and the weakest confidence among them."""

    confidence: float
    value: bool
    names: tuple[str, ...]


def reason(
    formula: Formula, values: Values, confidences: Mapping[str, float], constraints: Formula
) -> dict[str, Scalar]:
    """A minimal set of the values that makes the formula true wherever the constraints hold.

    The values as a whole must do so. One with no confidence is certain.
    """
    support = _strongest_support(formula, values, confidences)
    # In the formula's order, so that the order of asking does not show.
    names = (
        filter(support.names.__contains__, formula.names)
        if support
        else (formula & constraints).names
    )
    found = {name: value for name in names if (value := values.get(name)) is not None}
    if formula.reads_once and constraints is TRUE:
        return found
    weakest_first = sorted(found.items(), key=lambda item: confidences.get(item[0], 1.0))
    needed = _needed(formula, constraints, tuple(weakest_first))
    return {name: value for name, value in found.items() if name in needed}


@lru_cache(maxsize=1 << 14)
def _needed(
    formula: Formula, constraints: Formula, values: tuple[tuple[str, Scalar], ...]
) -> frozenset[str]:
    return frozenset(essential(~constraints | formula, dict(values)))


def _strongest_support(
    formula: Formula, values: Values, confidences: Mapping[str, float]
) -> _Support | None:
    supports: dict[Formula, _Support] = {}
    for node in formula.nodes:
        if isinstance(node, Variable):
            if (value := values.get(node.name)) is not None:
                supports[node] = _Support(confidences.get(node.name, 1.0), bool(value), node.reads)
        elif isinstance(node, Comparison):
            if not (left := node.given(values)).names:
                weakest = min(confidences.get(name, 1.0) for name in node.reads)
                supports[node] = _Support(weakest, left is TRUE, node.reads)
        elif isinstance(node, Gate):
            if support := _support_of_gate(node, supports):
                supports[node] = support
        elif inner := supports.get(node.terms[0]):
            supports[node] = _Support(inner.confidence, not inner.value, inner.names)
    return supports.get(formula)


def _support_of_gate(gate: Gate, supports: Mapping[Formula, _Support]) -> _Support | None:
    if not gate.terms:
        return _Support(1.0, gate.needs_all, ())
    known = [
        (supports[t], w) for t, w in zip(gate.terms, gate.weights, strict=True) if t in supports
    ]
    # How much weight of false terms, and of true ones, settles the gate.
    missing = {False: sum(gate.weights) - gate.bound + 1, True: gate.bound}
    names: dict[bool, list[str]] = {False: [], True: []}
    for (confidence, value, own), weight in sorted(known, key=lambda item: -item[0].confidence):
        missing[value] -= weight
        names[value].extend(own)
        if missing[value] <= 0:
            return _Support(confidence, value, tuple(dict.fromkeys(names[value])))
    return None
