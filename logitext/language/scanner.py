"""Cut a document into prose, bindings, headers and statements.

Only brackets and line ends are looked at here. The grammar then gets each piece alone, so that an
unclosed bracket spoils its own piece and nothing after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from logitext.language.diagnostics import Diagnostic, Source, Span

# Far above what people write, and far below what would exhaust Python's stack.
MAX_NESTING = 60

_ESCAPE = r"\\\{\{[^\n{}\[\]]*\}\}|\\(?:\{\{|\}\}|\[\[|\]\])"
_TAGS = r"[ \t]*(?i:python3?|py|logitext|lt|z3)(?=[\s(])"
COMMENT = re.compile(r"<!--(?:(?!<!--)[\s\S])*?-->")
# Tildes also underline headings, so they open a block only before one of our tags.
_IN_PROSE = re.compile(
    rf"{COMMENT.pattern}|{_ESCAPE}|`{{3,}}|~{{3,9}}(?={_TAGS})|\{{\{{(?!\{{)|\[\["
)
_IN_BINDING = re.compile(_ESCAPE + r"|(?m:^[ \t]*```)|\{\{|\}\}|\[\[|\]\](?!\])")
_LIST = re.compile(r"\{\{\s*for(?:some|all)\b")
_CLOSERS = {"{{": "}}", "[[": "]]"}

_OUR_TAG = re.compile(_TAGS)
_OTHER_TAG = re.compile(r"[ \t]*[A-Za-z][\w+#.-]*(?:[ \t]*\n|[ \t]+(?:\{|\w+=[^=]))")
_GAP = re.compile(r"(?:\s+|#[^\n]*)*")
_BRACKETED = r"""\((?:#.*\n|["“][^"“”\n]*["”]|'[^'\n]*'|[^()#"“'])*\)"""
# `(a or b)` and `(a in [1, 2])` open constraints. `(M:str)`, `(a, b)` and a lone `(a)` declare.
_DECLARES = r"(?=\((?:[^()]*[:,]|\s*\w+\s*=(?!=)))(?!\([^():,#]*\w (?:not )?in\b)"
_HEADER = re.compile(
    rf"(?:{_DECLARES}{_BRACKETED}|\(\s*\w*\s*\)(?=[ \t]*(?:[(#\n]|\Z)))(?:[ \t]*{_BRACKETED})?"
)
_LINE = re.compile(r"[^\n]+")
_QUOTED_OR_COMMENT = re.compile(
    r"""\br(["'])(?:\\.|(?!\1)[^\\])*\1|["“”][^"“”]*["“”]|'[^']*'|#.*"""
)
_ENDS_OPEN = re.compile(r"(?:\b(?:and|or|not|if|else)|[-+*/=<>,\\])$")
_CONTINUES = re.compile(r"(?:and|or|if|else)\b|(?:not\s+)?in\s*[(\[]|[\[+*/<>]|[=!]=|-\s")
_BEGINS = re.compile(r"[\w.]+\s*=(?!=)|assert\b")


class Kind(Enum):
    PROSE = "prose"
    BINDING = "mark"
    HEADER = "header"
    STATEMENT = "statement"
    BROKEN = "broken"


@dataclass(frozen=True, slots=True)
class Piece:
    kind: Kind
    span: Span


def scan(source: Source, diagnostics: list[Diagnostic]) -> Iterator[Piece]:
    text = source.text
    prose_start = position = 0
    while mark := _IN_PROSE.search(text, position):
        position = mark.end()
        opener = Span(source, *mark.span())
        if mark[0].startswith(("\\", "<!--")):
            continue
        if mark[0].startswith(("`", "~")):
            end = text.find(mark[0], position)
            if end < 0:
                hint = f"end the block with {mark[0]}"
                diagnostics.append(Diagnostic(opener, "this code block is never closed", hint))
                end = len(text)
            block = Span(source, position, end)
            position = end + len(mark[0])
            tag = _OUR_TAG.match(block.text)
            if not tag and _OTHER_TAG.match(block.text):
                continue
            pieces = list(_code(block.part(tag.end() if tag else 0, len(block.text))))
        else:
            position, trouble = _end_of_markup(opener)
            diagnostics.extend(trouble)
            kind = Kind.BROKEN if trouble else Kind.BINDING
            pieces = [Piece(kind, Span(source, opener.start, position))]
        yield Piece(Kind.PROSE, Span(source, prose_start, opener.start))
        yield from pieces
        prose_start = position
    yield Piece(Kind.PROSE, Span(source, prose_start, len(text)))


def unescape(words: str) -> str:
    return re.sub(r"\\(?=\{\{|\}\}|\[\[|\]\])", "", words)


def _end_of_markup(opener: Span) -> tuple[int, list[Diagnostic]]:
    """Where the bracket is closed, or else the best place to go on from and what is wrong."""
    source = opener.source
    open_brackets = [opener]
    trouble: list[Diagnostic] = []
    for mark in _IN_BINDING.finditer(source.text, opener.end):
        bracket, innermost = mark[0], open_brackets[-1]
        if bracket.startswith("\\"):
            continue
        in_let = innermost.text == "{{" and not _LIST.match(source.text, innermost.start)
        if bracket.endswith("`") or (bracket == "{{" and in_let):
            return mark.start(), trouble or [_unclosed(innermost)]
        if bracket in _CLOSERS:
            open_brackets.append(Span(source, *mark.span()))
            if len(open_brackets) > MAX_NESTING:
                message = f"brackets are nested more than {MAX_NESTING} deep"
                return len(source.text), [Diagnostic(opener, message, "split the clause")]
        elif any(_CLOSERS[span.text] == bracket for span in open_brackets):
            while _CLOSERS[(closed := open_brackets.pop()).text] != bracket:
                trouble = trouble or [_unclosed(closed)]
            if not open_brackets:
                return mark.end(), trouble
    return len(source.text), trouble or [_unclosed(open_brackets[-1])]


def _unclosed(opener: Span) -> Diagnostic:
    bracket = opener.text
    hint = f"close it with `{_CLOSERS[bracket]}`, or write `\\{bracket}` if it is only text"
    return Diagnostic(opener, f"this `{bracket}` is never closed", hint)


def _code(block: Span) -> Iterator[Piece]:
    text = block.text
    position = gap.end() if (gap := _GAP.match(text)) else 0
    if header := _HEADER.match(text, position):
        yield Piece(Kind.HEADER, block.part(*header.span()))
        position = header.end()

    start: int | None = None
    end = depth = 0
    unfinished = False
    for line in _LINE.finditer(text, position):
        code = _QUOTED_OR_COMMENT.sub(lambda m: "" if m[0][0] == "#" else "_" * len(m[0]), line[0])
        words = code.strip()
        if not words:
            continue
        continues = (unfinished or _CONTINUES.match(words)) and not _BEGINS.match(words)
        if start is None or not continues:
            if start is not None:
                yield Piece(Kind.STATEMENT, block.part(start, end))
            start, depth = line.start() + code.index(words), 0
        end = line.start() + len(code.rstrip())
        depth += sum(map(words.count, "([")) - sum(map(words.count, ")]"))
        unfinished = depth > 0 or bool(_ENDS_OPEN.search(words[-5:]))
    if start is not None:
        yield Piece(Kind.STATEMENT, block.part(start, end))
