"""Choices among named options, and what an order of the options adds: comparing and ranking."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from logitext.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    Quantity,
    any_of,
    equals,
)

Order = tuple[str, ...]
"""The options of a `Literal` type, lowest first."""


@dataclass(frozen=True, slots=True)
class Choice:
    """When each option is taken. Exactly one of them always is."""

    options: Mapping[str, Formula]
    order: Order = ()
    """Empty unless it has a declared type. It may hold options that are never taken."""

    def among(self, options: Iterable[str]) -> Formula:
        taken = [self.options[option] for option in options if option in self.options]
        return TRUE if len(taken) == len(self.options) else any_of(taken)


def option_key(written: str) -> str:
    """Return one form for all the ways in which people type a value."""
    return "".join(unicodedata.normalize("NFKC", written).casefold().split())


def option_of(quantity: Quantity) -> Choice:
    """Return the choice that an input with named values stands for."""
    return Choice({each: equals(quantity, each) for each in quantity.options}, quantity.options)


def merged(cases: Iterable[tuple[str, Formula]], orders: Sequence[Order]) -> Choice:
    """Return the choice made of cases that never overlap. It has a type if just one order fits."""
    order = orders[0] if len(orders) == 1 else ()
    ways: defaultdict[str, list[Formula]] = defaultdict(list)
    for option, when in cases:
        ways[option].append(when)
    options = sorted(ways, key=order.index) if order else ways
    return Choice({option: any_of(ways[option]) for option in options}, order)


def fitting_orders(choices: Sequence[Choice], declared: Iterable[Order] = ()) -> list[Order]:
    """Return the orders that have all their options: their own, or else the declared ones.

    There are none if those orders rank the options differently.
    """
    options = {option for choice in choices for option in choice.options}
    own = [choice.order for choice in choices if choice.order]
    fitting = [order for order in dict.fromkeys(own or declared) if options.issubset(order)]
    rankings = {tuple(filter(options.__contains__, order)) for order in fitting}
    return fitting if len(rankings) == 1 else []


def at_or_above(one: Choice, other: Choice, order: Order) -> Formula:
    if len(one.options) == 1:
        return other.among(order[: order.index(next(iter(one.options))) + 1])
    return any_of(when & one.among(order[order.index(o) :]) for o, when in other.options.items())


def highest(choices: Sequence[Choice], order: Order) -> Mapping[str, Formula]:
    """Return when each option is the latest in the order that any of the choices takes."""
    options, higher = {}, FALSE
    for place, option in reversed(list(enumerate(order))):
        if higher is not TRUE and any(option in choice.options for choice in choices):
            reached = any_of(choice.among(order[place:]) for choice in choices)
            options[option], higher = reached & ~higher, reached
    return options


def stepped(choice: Choice, order: Order, step: int) -> Choice:
    """Return the choice of the neighbouring option, which stays put at an end of the order."""
    places = ((order.index(option) + step, when) for option, when in choice.options.items())
    return merged(((order[min(max(at, 0), len(order) - 1)], when) for at, when in places), [order])
