"""Find a few values that force a formula, preferring those that we are surest of."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from logitext.language.formulas import TRUE, Comparison, Formula, Gate, Scalar, Values, Variable
from logitext.logic.cases import essential

Sureness = Callable[[str], float]
"""Our confidence in a variable's value."""


class _Support(NamedTuple):
    """Variables that give a part its value, and the weakest confidence among them."""

    confidence: float
    value: bool
    names: tuple[str, ...]
    has_rival: bool = False
    """Other confidences could have chosen other variables."""


def reason(
    formula: Formula, values: Values, sureness: Sureness, constraints: Formula
) -> dict[str, Scalar]:
    """Return a minimal set of the values that makes the formula true wherever the constraints hold.

    The values as a whole must do so.
    """
    support = _any_support(formula, tuple(map(values.get, formula.names)))
    if support and support.has_rival:
        support = _strongest_support(formula, values, sureness)
    # In the formula's order, so that the order of asking does not show.
    names = (
        filter(set(support.names).__contains__, formula.names)
        if support
        else (formula & constraints).names
    )
    found = {name: value for name in names if (value := values.get(name)) is not None}
    if formula.reads_once and constraints is TRUE:
        return found
    weakest_first = sorted(found.items(), key=lambda item: sureness(item[0]))
    needed = _needed(formula, constraints, tuple(weakest_first))
    return {name: value for name, value in found.items() if name in needed}


@lru_cache(maxsize=1 << 14)
def _needed(
    formula: Formula, constraints: Formula, values: tuple[tuple[str, Scalar], ...]
) -> frozenset[str]:
    return frozenset(essential(~constraints | formula, dict(values)))


@lru_cache(maxsize=1 << 10)
def _any_support(formula: Formula, values: tuple[Scalar | None, ...]) -> _Support | None:
    """Return a support that ignores confidence, which many messages can share."""
    return _strongest_support(formula, dict(zip(formula.names, values, strict=True)), lambda _: 1.0)


def _strongest_support(formula: Formula, values: Values, sureness: Sureness) -> _Support | None:
    supports: dict[Formula, _Support] = {}
    for node in formula.nodes:
        if isinstance(node, Variable):
            if (value := values.get(node.name)) is not None:
                supports[node] = _Support(sureness(node.name), bool(value), node.reads)
        elif isinstance(node, Comparison):
            if not (left := node.given(values)).names:
                weakest = min(map(sureness, node.reads))
                supports[node] = _Support(weakest, left is TRUE, node.reads)
        elif isinstance(node, Gate):
            if support := _support_of_gate(node, supports):
                supports[node] = support
        elif inner := supports.get(node.terms[0]):
            supports[node] = inner._replace(value=not inner.value)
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
    for (confidence, value, own, _), weight in sorted(known, key=lambda item: -item[0].confidence):
        missing[value] -= weight
        names[value].extend(own)
        if missing[value] <= 0:
            alike = [each for each, _ in known if each.value is value]
            has_spare = sum(len(each.names) for each in alike) > len(names[value])
            has_rival = has_spare or any(each.has_rival for each in alike)
            return _Support(confidence, value, tuple(dict.fromkeys(names[value])), has_rival)
    return None
