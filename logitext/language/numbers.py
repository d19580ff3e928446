"""Linear arithmetic, kept exact. Comparing two sums gives a Boolean formula."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from logitext.language.formulas import TRUE, Formula, Quantity, Values, at_least, either, reaches

# Each condition inside a sum with variables doubles the comparisons that it stands for.
MAX_CONDITIONS = 10

# `1,234` is left out: it is a thousand times larger in some countries than in others.
_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
    r"|[1-9][0-9]{0,2}(?:(?:,[0-9]{3}){2,9}(?:\.[0-9]{1,30})?|,[0-9]{3}\.[0-9]{1,30}))"
)


class Term(NamedTuple):
    """Adds `factor` times its quantity (or times 1) where `guard` holds, and else nothing."""

    factor: Fraction
    quantity: Quantity | None = None
    guard: Formula = TRUE


@dataclass(frozen=True, slots=True)
class Sum:
    terms: tuple[Term, ...]

    def __add__(self, other: "Sum") -> "Sum":
        merged: dict[tuple[Quantity | None, Formula], Fraction] = {}
        for factor, quantity, guard in (*self.terms, *other.terms):
            merged[quantity, guard] = merged.get((quantity, guard), 0) + factor
        return Sum(tuple(Term(factor, *rest) for rest, factor in merged.items() if factor))

    def times(self, factor: Fraction, where: Formula = TRUE) -> "Sum":
        return Sum(tuple(Term(t.factor * factor, t.quantity, where & t.guard) for t in self.terms))

    @property
    def has_variables(self) -> bool:
        return any(term.quantity for term in self.terms)

    @property
    def conditions(self) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys(t.guard for t in self.terms if t.guard is not TRUE))

    def compared(self, sign: str, other: "Sum") -> Formula:
        difference = self + other.times(Fraction(-1))
        as_much, more = (difference._above_zero(strictly=each) for each in (False, True))
        equal = as_much & ~more
        by_sign = {">=": as_much, ">": more, "<": ~as_much, "<=": ~more, "==": equal, "!=": ~equal}
        return by_sign[sign]

    def value(self, values: Values, guards: Mapping[Formula, bool | None]) -> int | Decimal | None:
        """`None` if a part of it is unknown."""
        total = Fraction()
        for factor, quantity, guard in self.terms:
            if guards.get(guard, True) is not False:
                amount = values.get(quantity.name) if quantity else 1
                if amount is None or guards.get(guard, True) is None:
                    return None
                total += factor * Fraction(amount)
        is_whole = all(
            t.factor % 1 == 0 and (not t.quantity or t.quantity.whole) for t in self.terms
        )
        return int(total) if is_whole else Decimal(total.numerator) / total.denominator

    def _above_zero(self, *, strictly: bool) -> Formula:
        if not self.has_variables:
            scale = math.lcm(*(term.factor.denominator for term in self.terms))
            return at_least(int(strictly), ((int(t.factor * scale), t.guard) for t in self.terms))
        if not self.conditions:
            factors = {t.quantity: t.factor for t in self.terms if t.quantity}
            return reaches(factors, -sum(t.factor for t in self.terms if not t.quantity), strictly)
        guard = self.conditions[0]
        without = Sum(tuple(term for term in self.terms if term.guard is not guard))
        added = Sum(tuple(Term(t.factor, t.quantity) for t in self.terms if t.guard is guard))
        return either(
            guard, *(s._above_zero(strictly=strictly) for s in (without + added, without))
        )


def exactly(number: int | Decimal | Fraction) -> Sum:
    return Sum((Term(Fraction(number)),))


def amount_of(quantity: Quantity) -> Sum:
    return Sum((Term(Fraction(1), quantity),))


def read_number(value: object) -> Decimal | None:
    """A number, or text that can only mean one. A float is taken as it prints."""
    text = str(value).strip()
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def as_quantity(number: Decimal, quantity: Quantity) -> int | Decimal | None:
    """`None` if it is a fraction where a whole number is wanted."""
    if not quantity.whole:
        return number
    return int(number) if number == int(number) else None
