"""Read a number as people write it, with a point or a comma as its decimal mark."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from logitext.language.numbers import read_number

# Between them, these group digits with commas, points, spaces and apostrophes, and in lakhs.
_LOCALES = {".": ("en_US", "en_IN", "de_CH"), ",": ("de_DE", "fr_FR")}
_GROUPED = re.compile(r"[-+]?[0-9][0-9.,'’ \xa0\u202f]{1,58}[0-9]")
_COMMONEST = re.compile(r"[0-9]{1,30}(\.[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SHAPE = str.maketrans("23456789", "1" * 8)
_ASCII = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")


class NumberCell(str):
    """A number's text, from a column whose other cells show which decimal mark it uses."""

    mark: str


def read_numeral(value: object) -> Decimal | None:
    """A number, or text that can only mean one. A float is taken as it prints."""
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
    """The mark that this text uses, if it can only be one."""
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
