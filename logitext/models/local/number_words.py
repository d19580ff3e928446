"""The value of one whole numeral. Babel reads its digits, and text2num its English words."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import Enum, auto
from functools import cache, lru_cache

from babel import Locale
from text_to_num import text2num

from logitext.language.numbers import readings


def _scales(powers: Mapping[int, str]) -> dict[str, Decimal]:
    return {word: Decimal(10**power) for power, words in powers.items() for word in words.split()}


_SCALES = {"dozen": Decimal(12)} | _scales(
    {2: "hundred", 3: "thousand", 5: "lakh", 6: "million", 7: "crore", 9: "billion", 12: "trillion"}
)
_SHORT_SCALES = _scales({3: "k grand thou", 5: "lac", 6: "mn mln mio", 9: "bn bln mrd", 12: "trn"})
# Without a currency, `5m` may be metres or minutes.
_MONEY_SCALES = _scales({6: "m mm mil mill", 7: "cr", 9: "b bil", 12: "tn"})
_UNREAD_SCALES = {"gs", "hundo", "large", "score", "тыс", "млн", "млрд", "tsd"}
_FOREIGN_LOCALES = ("de", "es", "fr", "hi", "id", "it", "ja", "nl", "pl", "pt", "ru", "sv", "zh")
_DENOMINATORS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_QUALIFIERS = {"few", "several", "many", "couple", "some", "tens", "umpteen"}
_MOST_WORDS = 40
_MOST_DIGITS = 30  # As in a document. Anything longer is an identifier.


class TokenKind(Enum):
    DIGITS = auto()
    WORD = auto()
    SCALE = auto()
    ABBREVIATION = auto()
    """A scale, or what may be one, that means nothing without a number before it."""
    FRACTION = auto()
    ORDINAL = auto()
    QUALIFIER = auto()
    """The `few` of `a few hundred`."""


@lru_cache(maxsize=1 << 14)
def kind_of(word: str) -> TokenKind | None:
    """`None` for a word that is no part of a numeral."""
    singular = word.removesuffix("s")
    if singular in _SCALES:
        return TokenKind.SCALE
    if word in _QUALIFIERS:
        return TokenKind.QUALIFIER
    if _in_english([word]) is not None:
        return TokenKind.WORD
    if singular in _DENOMINATORS or (word.endswith("ths") and _in_english([word[:-3]])):
        return TokenKind.FRACTION
    if word in ("first", "second", "fourth", "sixth", "seventh", "eighth", "ninth"):
        return TokenKind.ORDINAL
    is_short = singular in _SHORT_SCALES or word in _MONEY_SCALES
    is_unread = (
        word.startswith(tuple("百千万萬亿億"))
        or singular.endswith("illion")
        or word in _unread_scales()
    )
    return TokenKind.ABBREVIATION if is_short or is_unread else None


def value_of(words: Sequence[str], *, is_money: bool) -> Decimal | None:
    """`None` unless every word is accounted for."""
    if not words or len(words) > _MOST_WORDS:
        return None
    known = _SCALES | _SHORT_SCALES | (_MONEY_SCALES if is_money else {})
    scales = [known.get(word.removesuffix("s"), Decimal()) for word in words]
    if not (scale := max(scales)):
        return _amount(words, is_money=is_money)
    at = scales.index(scale)
    before, after = list(words[:at]), words[at + 1 :]
    if not before and words[at] in _SCALES:
        before = ["one"]
    while before[-1:] in (["a"], ["of"]):  # three quarters of a million
        before.pop()
    if before[:1] == ["half"]:
        before.insert(0, "one")
    if words[at] in ("mio", "mrd") and len(readings(" ".join(before))) > 1 and "," in before[0]:
        return None  # These are not English, so `1,500` has two meanings here.
    count, rest = value_of(before, is_money=is_money), Decimal()
    if after:
        # In `two grand five` and `a million and a half`, the scale of the rest is left unsaid.
        more = value_of(after[after[0] == "and" :], is_money=is_money)
        is_plain = words[at] in _SCALES and scale <= 1000 and after[-1].isalpha()
        if not more or more % 1 or more >= scale or not (is_plain or any(scales[at + 1 :])):
            return None
        rest = more
    return None if count is None else _tidy(count * scale + rest)


def _amount(words: Sequence[str], *, is_money: bool) -> Decimal | None:
    """A number with no scale."""
    match words:
        case [*whole, "and", top, part] if part.removesuffix("s") in _DENOMINATORS:
            return _sum(_amount(whole, is_money=is_money), _amount([top, part], is_money=False))
        case [top, part] if bottom := _DENOMINATORS.get(part.removesuffix("s")):
            return _fraction(1 if top == "a" else _in_english([top]), bottom)
        case [*whole, "point", _] | [*whole, "point", _, _] | [*whole, "point", _, _, _]:
            decimals = [_in_english([word]) for word in words[len(whole) + 1 :]]
            if (units := _in_english(whole)) is None or any(d is None or d > 9 for d in decimals):
                return None
            return Decimal(f"{units}.{''.join(map(str, decimals))}")
    if (number := _in_english(words)) is not None:
        return Decimal(number)
    return _in_digits([word for word in words if word != "and"], is_money=is_money)


def _in_digits(groups: Sequence[str], *, is_money: bool) -> Decimal | None:
    written = "".join(str(unicodedata.decimal(each, each)) for each in " ".join(groups))
    if not written or len(written) > _MOST_DIGITS:
        return None
    if unicodedata.name(written[-1], "").startswith("VULGAR"):
        whole = written[:-1].strip() or "0"
        written = f"{whole} {unicodedata.normalize('NFKC', written[-1]).replace('⁄', '/')}"
    if "/" in written:  # With no whole number before it, `3/4` may be a date or a score.
        whole, _, fraction = written.rpartition(" ")
        top, _, bottom = fraction.partition("/")
        if not (whole.isdecimal() and top.isdecimal() and bottom in ("2", "4", "8")):
            return None
        return _sum(Decimal(whole), _fraction(int(top), int(bottom)))
    # `2 500 ml bottles` and `555 123 456` are not one number each.
    if " " in written and not is_money and " 0" not in written:
        return None
    found = readings(written) or readings(written.replace(" ", "'"))
    if "," in written and "." in found:  # The judge reads English, where `1,500` has one meaning.
        return found["."]
    return next(iter(found.values())) if len(set(found.values())) == 1 else None


def _in_english(words: Sequence[str]) -> int | None:
    # It would take `tens` for ten, and it panics at a lone surrogate.
    if not all(re.fullmatch("[a-z]+(?<!s)", word) and word != "and" for word in words):
        return None
    try:
        return int(text2num(" ".join(words), "en"))
    except ValueError:
        return None


def _fraction(top: int | None, bottom: int) -> Decimal | None:
    """A third has no exact decimal."""
    return Decimal(top) / bottom if top and top < bottom != 3 else None


def _sum(first: Decimal | None, second: Decimal | None) -> Decimal | None:
    return None if first is None or second is None else first + second


def _tidy(number: Decimal) -> Decimal:
    return number.to_integral() if number == number.to_integral() else number


@cache
def _unread_scales() -> frozenset[str]:
    """Words such as `Millionen`. They are not read, as `billion` differs between languages."""
    return frozenset(_UNREAD_SCALES).union(
        pattern.pattern.strip("0 \xa0").lower()
        for locale in _FOREIGN_LOCALES
        for by_size in Locale(locale).compact_decimal_formats["long"].values()
        for pattern in by_size.values()
    )
