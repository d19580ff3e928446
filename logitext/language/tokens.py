"""What each word of a document is, and what may come next. Editors colour and complete by this.

It all comes from the scanner and the grammar. A piece with a mistake is read as far as it is sound.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, cast

from lark import Token, UnexpectedInput

from logitext.language.diagnostics import Source
from logitext.language.expressions import CONSTANTS
from logitext.language.syntax import COMMENT, Kind, parser, scan

Role = Literal[
    "keyword",
    "name",
    "function",
    "type",
    "quoted",
    "number",
    "operator",
    "markup",
    "words",
    "comment",
    "heading",
]

_IN_PROSE = re.compile(rf"(?P<comment>{COMMENT.pattern})|(?P<heading>(?m:^#+ .*))")
_BETWEEN_TOKENS = re.compile(r"(?P<markup>[`~]{3,}\w*)|(?P<comment>#(?:(?!```).)*)")
_ROLES: dict[str, Role] = {"WORDS": "words", "NUMBER": "number"}


class Lexeme(NamedTuple):
    start: int
    end: int
    role: Role


class Expectation(NamedTuple):
    keywords: list[str]
    roles: set[Role]
    """Of the names that may stand there, other than a new one."""


def marks(source: Source) -> Iterator[Lexeme]:
    """Yield the words that have a role, in reading order and with none overlapping."""
    text, position = source.text, 0
    for piece in scan(source, []):
        start, end = piece.span.start, piece.span.end
        yield from _found(_BETWEEN_TOKENS, text, position, start)
        if piece.kind is Kind.PROSE:
            yield from _found(_IN_PROSE, text, start, end)
        else:
            own = _marks_of_piece(piece.span.text, _rule(piece.kind))
            yield from (Lexeme(start + first, start + last, role) for first, last, role in own)
        position = end


def runs(source: Source) -> Iterator[tuple[str, str]]:
    """Yield the whole text in stretches, each with its role, or an empty one."""
    position = 0
    for start, end, role in marks(source):
        if position < start:
            yield source.text[position:start], ""
        yield source.text[start:end], role
        position = end
    yield source.text[position:], ""


def expected_at(source: Source, offset: int) -> Expectation:
    """Return the keywords and kinds of name that may begin at this offset."""
    typed = Source(source.name, f"{source.text[:offset]}_{source.text[offset:]}")
    pieces = (piece for piece in scan(typed, []) if piece.span.start <= offset < piece.span.end)
    if (piece := next(pieces, None)) is None or piece.kind is Kind.PROSE:
        return Expectation([], set())
    reader = parser().parse_interactive(typed.text[piece.span.start : offset], _rule(piece.kind))
    try:
        last = "".join(reader.exhaust_lexer()[-1:])
    except UnexpectedInput:
        return Expectation([], set())
    accepted = reader.accepts()  # type: ignore[no-untyped-call]
    roles: set[Role] = set()
    if "NAME" in accepted and last == ":":
        roles = {"type"}
    elif "NUMBER" in accepted and piece.kind is Kind.STATEMENT:
        roles = {"name", "function"}
    elif "NAME" in accepted and (last == "is" or piece.kind is Kind.HEADER):
        roles = {"name"}
    words = {word for terminal in accepted for word in _keywords(terminal)}
    return Expectation(sorted(words.union(CONSTANTS if "NUMBER" in accepted else ())), roles)


def _rule(kind: Kind) -> str:
    return str(Kind.BINDING.value if kind is Kind.BROKEN else kind.value)


def _found(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[Lexeme]:
    for match in pattern.finditer(text, start, end):
        yield Lexeme(*match.span(), cast(Role, match.lastgroup))


@lru_cache(maxsize=1 << 14)
def _marks_of_piece(text: str, rule: str) -> list[Lexeme]:
    tokens: list[Token] = []
    with suppress(UnexpectedInput):
        tokens.extend(parser().parse_interactive(text, rule).iter_parse())
    found: list[Lexeme] = []
    position, before = 0, ""
    for token, after in pairwise([*tokens, Token("", "")]):
        start, end = token.start_pos or 0, token.end_pos or 0
        found += _found(_BETWEEN_TOKENS, text, position, start)
        found.append(Lexeme(start, end, _role(before, token, after)))
        position, before = end, token
    return found


def _role(before: str, token: Token, after: str) -> Role:
    if token.type in _ROLES:
        return _ROLES[token.type]
    if token.type == "NAME" and token not in CONSTANTS:
        return "type" if before == ":" else "function" if after == "(" else "name"
    if token[-1] in "\"'“”‘’":
        return "quoted"
    if token[0].isalpha():
        return "keyword"
    return "markup" if token in ("{{", "}}", "[[", "]]") else "operator"


@cache
def _keywords(terminal: str) -> list[str]:
    """Return the words that are spelt out in its pattern and that it matches."""
    if terminal in ("$END", "NAME", "WORDS"):
        return []
    pattern = parser().get_terminal(terminal).pattern.to_regexp()
    spelt = re.findall(r"(?<![\\\w])[a-z]{2,}", pattern)
    return [word for word in spelt if re.match(pattern, f'{word} "')]
