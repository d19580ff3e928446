"""Find the numerals in a text, in digits or in English words.

A numeral is taken whole, with everything beside it that could change its value. It has a value
only if every part of it is understood, so `10 000` is never 10 and `2 lakh` is never 2.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from logitext.models.local.number_words import TokenKind, kind_of, value_of

# In `send 500 to 07700900123`, the two numbers are too far apart to be the ends of a range.
_WIDEST_RANGE = 100

_SCALE_KINDS = (TokenKind.SCALE, TokenKind.ABBREVIATION)

_SYMBOL = "[$¢-¥\u20a0-\u20c0]"
_CODE = "usd|eur|gbp|chf|inr|jpy|cny|cad|aud|rs"
_CURRENCY = re.compile(rf"\s?(?:{_SYMBOL}|(?:{_CODE}|dollars|euros?|pounds|bucks|rupees)\b)", re.I)
_UNIT = re.compile(
    rf"{_CURRENCY.pattern}|[pcxhsd]|st|nd|rd|th|[ap]m|k?m²|[kc]m|[km]g|ml|ft|lbs?|oz|[kmgt]b"
    r"|[mk]ph|(?:sec|min|minute|hr|hour|day|week|month|yr|year|mile)s?|yo",
    re.I,
)
_TOKEN = re.compile(
    rf"""
    (?P<sign>(?<![\w%.-])[-−–])?
    (?:(?P<currency>{_SYMBOL}|\b(?:{_CODE})\.?)\ ?(?P<late_sign>-)?)?
    (?P<digits>(?:(?<![\w.])\.)?[\d¼-¾⅐-⅞](?:[^\w\s]?[\d¼-¾⅐-⅞])*)
    (?P<suffix>[^\W\d]\w*(?:[.,]\d\w*)*)?%?
    | [^\W\d]\w*(?:(?<=\d)[^\w\s]\d\w*)*   # a word, or a name such as v1.2
    """,
    re.I | re.VERBOSE,
)
_LEAD = re.compile(
    r"\b(?:(?P<sign>minus|negative) )?(?:(?P<remainder>point|and an?) |(?P<article>an?) )?\Z|\Z",
    re.I,
)
_LINK = re.compile(r"and|(?:(?:and|of) )?an?|of|point(?: oh)*|oh|below")
_SCALE_AS_ADJECTIVE = re.compile(
    r"grand[ -](?:pri[zx]|piano|slam|total|final|jur|child|kid)"
    r"|large[ -](?!(?:and|by|for|if|in|now|on|or|to|today|tomorrow|tonight)\b)\w",
    re.I,
)
_SMALLER_UNIT = re.compile(r"(?:[ -]\w+)? (?:cents?|pence|inch(?:es)?|minutes?|seconds?)\b", re.I)
_LARGER_UNIT = re.compile(r"(?:(?:dollar|euro|pound|foot|feet|hour|minute)s?)? ?(?:and)?")


class StatedNumber(NamedTuple):
    value: Decimal | None
    """`None` if it has several meanings, or a part that is not understood."""
    written: str


class _Token(NamedTuple):
    kind: TokenKind
    match: re.Match[str]


def stated_numbers(text: str) -> list[StatedNumber]:
    """Each number once, as it is first written."""
    first: dict[object, StatedNumber] = {}
    for value, start, end in _with_ranges_joined(text):
        written = text[start:end]
        first.setdefault(written if value is None else value, StatedNumber(value, written))
    return list(first.values())


def _with_ranges_joined(text: str) -> list[tuple[Decimal | None, int, int]]:
    """Neither end of `5 to 10 million` is the number that it states."""
    found: list[tuple[Decimal | None, int, int]] = []
    for numeral in _numerals(text):
        value, start, end = _read(text, numeral)
        if value is None and all(token.kind is TokenKind.QUALIFIER for token in numeral):
            continue
        if found:
            low, low_start, low_end = found[-1]
            gap = text[low_end:start].strip().lower()
            is_between = text[max(low_start - 8, 0) : low_start].lower() == "between "
            if gap in ("to", "or", "-", "–", "~") or (gap == "and" and is_between):
                is_scaled = numeral[-1].kind in _SCALE_KINDS or numeral[-1].match["suffix"]
                is_near = low is not None and value and low < value <= (low or 1) * _WIDEST_RANGE
                if is_scaled or is_near:
                    value, start = None, found.pop()[1]
        found.append((value, start, end))
    return found


def _numerals(text: str) -> Iterator[list[_Token]]:
    numeral: list[_Token] = []
    for match in _TOKEN.finditer(text):
        kind = TokenKind.DIGITS if match["digits"] else kind_of(match[0].lower())
        if kind is None or _SCALE_AS_ADJECTIVE.match(text, match.start()):
            continue
        token = _Token(kind, match)
        if numeral and _continues(text, numeral[-1], token):
            numeral.append(token)
            continue
        if numeral:
            yield numeral
        # The `m` of "I'm" and the `second` of "one second" start no numeral.
        numeral = [] if kind in (TokenKind.ABBREVIATION, TokenKind.ORDINAL) else [token]
    if numeral:
        yield numeral


def _continues(text: str, last: _Token, token: _Token) -> bool:
    gap = text[last.match.end() : token.match.start()].lower()
    link, digits = " ".join(gap.split()), token.match["digits"]
    if link and _LARGER_UNIT.fullmatch(link) and _SMALLER_UNIT.match(text, token.match.end()):
        return link != "and" or bool(last.match["currency"]) or last.kind is TokenKind.SCALE
    if link == "minus" or (_CURRENCY.fullmatch(link) and len(digits or "") == 2):  # 5 euros 50
        return True
    if token.kind is TokenKind.FRACTION and link.endswith("and a") and len(link.split()) <= 3:
        return True
    if token.kind is TokenKind.ORDINAL:
        return link in ("", "-", "and") and last.match[0].lower().endswith(("ty", "hundred"))
    if digits and last.kind is TokenKind.DIGITS:
        if token.match["currency"] or token.match["sign"]:
            return False
        is_zero_led_group = len(link) <= 1 and re.fullmatch(r"0\d\d", digits)
        is_fraction = link == "and" and not digits.replace(".", "").replace(",", "").isdecimal()
        is_spaced = not link and len(gap) == 1 and gap not in "\n\t" and not last.match["suffix"]
        return bool(is_spaced or is_zero_led_group or is_fraction or link == "point")
    if token.kind is TokenKind.ABBREVIATION:
        return not link
    if last.kind is TokenKind.DIGITS and token.kind in (TokenKind.WORD, TokenKind.QUALIFIER):
        return link in ("point", "below")
    if digits and last.kind in (TokenKind.WORD, TokenKind.QUALIFIER):
        return link == "point"
    if link == ",":
        return last.kind is TokenKind.SCALE and token.kind is TokenKind.WORD
    return token.kind is not TokenKind.QUALIFIER and (
        link in ("", "-") or bool(_LINK.fullmatch(link))
    )


def _read(text: str, numeral: list[_Token]) -> tuple[Decimal | None, int, int]:
    """Its value, and where it starts and ends."""
    first, last = numeral[0].match, numeral[-1].match
    lead = _LEAD.search(text, max(first.start() - 12, 0), first.start())
    assert lead, "it matches an empty text"
    has_article = lead["article"] and numeral[0].kind in (TokenKind.SCALE, TokenKind.FRACTION)
    # What leads up to `point five`, or to the half of `an hour and a half`, is no numeral.
    is_partial = lead["remainder"] and numeral[0].kind in (TokenKind.WORD, TokenKind.FRACTION)
    start = lead.start() if has_article or is_partial or lead["sign"] else first.start()
    if is_partial:
        return None, start, last.end()

    words = ["one"] if has_article else []
    position = first.start()
    for _, match in numeral:
        words += text[position : match.start()].replace("-", " ").replace(",", " ").split()
        words.append(match["digits"] or match[0])
        if match["suffix"] and not _UNIT.fullmatch(match["suffix"]):
            words.append(match["suffix"])
        position = match.end()
    ending = last.start("suffix") if last["suffix"] else last.end()
    is_money = first["currency"] or any(_CURRENCY.match(text, at) for at in (ending, last.end()))
    value = value_of([word.lower() for word in words], is_money=bool(is_money))
    if value and (lead["sign"] or first["sign"] or first["late_sign"]):
        value = -value
    return value, start, last.end()
