"""Exact numbers: linear sums, whose comparisons are formulas, and numerals as people write them."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from logitext.language.formulas import TRUE, Formula, Quantity, Values, at_least, either, reaches

# Each condition inside a sum with variables doubles the comparisons that it stands for.
MAX_CONDITIONS = 10

# `1,234` is left out: it is a thousand times larger in some countries than in others.
_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
    r"|[1-9][0-9]{0,2}(?:(?:,[0-9]{3}){2,9}(?:\.[0-9]{1,30})?|,[0-9]{3}\.[0-9]{1,30}))"
)

# Between them, these group digits with commas, points, spaces and apostrophes, and in lakhs.
_LOCALES = {".": ("en_US", "en_IN", "de_CH"), ",": ("de_DE", "fr_FR")}
_GROUPED = re.compile(r"[-+]?[0-9][0-9.,'’ \xa0\u202f]{1,58}[0-9]")
_COMMONEST = re.compile(r"[0-9]{1,30}(\.[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SHAPE = str.maketrans("23456789", "1" * 8)
_ASCII = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")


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
        """Return the sum's value, or `None` if a part of it is unknown."""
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
    """Return a number, or text that can only mean one. A float is taken as it prints."""
    text = str(value).strip()
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def as_quantity(number: Decimal, quantity: Quantity) -> int | Decimal | None:
    """Return the number in the quantity's type, or `None` if it should be whole and is not."""
    if not quantity.whole:
        return number
    return int(number) if number == int(number) else None


class NumberCell(str):
    """A number's text, from a column whose other cells show which decimal mark it uses."""

    mark: str


def read_numeral(value: object) -> Decimal | None:
    """Return a number, or text that can only mean one. A float is taken as it prints."""
    if not isinstance(value, str):
        return read_number(value)
    if _COMMONEST.fullmatch(value):
        return Decimal(value)
    found = set(readings(value).values())
    return found.pop() if len(found) == 1 else None


def readings(value: object) -> dict[str, Decimal]:
    """What the value means under each decimal mark that suits it. `1.500` has two meanings."""
    text = str(value).strip()
    text = text if text.isascii() else text.translate(_ASCII)
    is_plain = "," not in text and not (isinstance(value, str) and _THOUSANDS.fullmatch(text))
    if is_plain and (number := read_number(text)) is not None:
        return dict.fromkeys("." if "." in text else ".,", number)
    found = _localised(text) if _GROUPED.fullmatch(text) else {}
    if isinstance(value, NumberCell) and value.mark in found:
        return {value.mark: found[value.mark]}
    return found


def decimal_mark(value: object) -> str | None:
    """Return the mark that this text uses, if it can only be one."""
    if not isinstance(value, str) or not _GROUPED.fullmatch(value.strip()):
        return None
    return _mark_of_shape(value.translate(_SHAPE))


@lru_cache(maxsize=1024)
def _mark_of_shape(text: str) -> str | None:
    found = readings(text)
    return next(iter(found)) if len(found) == 1 else None


@lru_cache(maxsize=1024)
def _localised(text: str) -> dict[str, Decimal]:
    from babel.numbers import NumberFormatError, get_group_symbol, parse_decimal

    sign, digits = -1 if text[0] == "-" else 1, text.lstrip("+-")
    digits = re.sub("['’]", get_group_symbol("de_CH"), digits)
    digits = re.sub(r"\s", get_group_symbol("fr_FR"), digits)
    found = {}
    for mark, locales in _LOCALES.items():
        for locale in locales:
            with suppress(NumberFormatError, ArithmeticError):
                found[mark] = sign * parse_decimal(digits, locale, strict=True)
                break
    return found
