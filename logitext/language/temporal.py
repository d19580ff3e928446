"""Compile rules over time into a few bits of memory.

A bit is an atom that starts false and, after each message, takes the value of its `update`. An
operator is then an ordinary formula over the current message and those bits.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from logitext.language.diagnostics import Span
from logitext.language.formulas import Formula, all_of, any_of, constant, either, variable

MAX_WINDOW = 1_000_000

Past = Literal["previously", "once", "historically", "since", "within"]
Future = Literal["AX", "EX", "AF", "EF", "AG", "EG", "AU", "EU"]


@dataclass(frozen=True, slots=True)
class Memory:
    """One use of a past-time operator. Its formulas may name definitions and earlier memories."""

    operator: Past
    operands: tuple[Formula, ...]
    window: int
    """For `within`, how many messages it spans; else 0."""
    span: Span
    value: Formula
    updates: Mapping[str, Formula]
    """By bit."""


@dataclass(frozen=True, slots=True)
class Branching:
    """One use of a CTL operator in a goal, where it stands as a variable."""

    operator: Future
    operands: tuple[Formula, ...]


def remember(
    name: str, operator: Past, operands: tuple[Formula, ...], window: int, span: Span
) -> Memory:
    if operator == "within":
        return Memory(operator, operands, window, span, *_countdown(name, operands[0], window))
    bit, now = f"{name}@0", operands[0]
    before = variable(bit)
    match operator:
        case "previously":
            value, update = before, now
        case "once":
            value = update = now | before
        case "historically":
            update = ~now | before
            value = ~update
        case "since":
            value = update = operands[1] | (now & before)
    return Memory(operator, operands, window, span, value, {bit: update})


def _countdown(name: str, now: Formula, window: int) -> tuple[Formula, dict[str, Formula]]:
    """Return its value and its updates, which count down the messages that `now` will last."""
    names = [f"{name}@{place}" for place in range((window - 1).bit_length())]
    bits = [variable(each) for each in names]
    running = any_of(bits)
    updates = {}
    for place, bit in enumerate(bits):
        one_less = running & (bit ^ all_of(~lower for lower in bits[:place]))
        updates[names[place]] = either(now, constant(bool((window - 1) >> place & 1)), one_less)
    return now | running, updates
