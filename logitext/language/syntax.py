"""Cut a document into pieces, parse each with the grammar, and word its errors for the author.

Only brackets and line ends are looked at here. The grammar then gets each piece alone, so that an
unclosed bracket spoils its own piece and nothing after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from logitext.files import shipped_folder
from logitext.language.diagnostics import Diagnostic, Mistake, Source, Span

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


_SHAPES = {
    Kind.BINDING: 'a clause is written `{{let name = [[words]] where "phrase" is M}}`',
    Kind.HEADER: "variables are declared as in `(M:str, verified)`",
    Kind.STATEMENT: "a line is a definition such as `x = a and not b`, or a constraint",
}
_SLIPS = {
    "&": "write `and`",
    "|": "write `or`",
    "!": "write `not`",
    "~": "write `not`",
    "^": "write `Xor(a, b)`",
    "=": "compare with `==`; a definition has one name before its `=`",
    "AND": "write `and`",
    "OR": "write `or`",
}
_EXPECTATIONS = {
    "_LET": "`let`",
    "_OPEN_CLAUSE": "`[[`",
    "_CLOSE_CLAUSE": "`]]`",
    "_WHERE": "`where`",
    "_CLOSE": "`}}`",
    "_IS": "`is`",
    "_ELSE": "`else`",
    "_AS": "`as` and a name",
    "EQUAL": "`=`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "NAME": "a name",
}
_FOUND = re.compile(r"\w+|\{\{|\}\}|\[\[|\]\]|\S|")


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
    """Return where the bracket is closed, or else where to go on from and what is wrong."""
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


@dataclass(frozen=True, slots=True)
class Node:
    """A rule or a token of the grammar, by the name that it has there."""

    kind: str
    span: Span
    children: tuple["Node", ...] = ()

    @property
    def text(self) -> str:
        return self.span.text

    def find(self, kind: str) -> list["Node"]:
        """Return the nodes of one kind at any depth, in reading order."""
        found = [self] if self.kind == kind else []
        return found + [node for child in self.children for node in child.find(kind)]


def parse_piece(piece: Piece) -> Node:
    try:
        tree = _tree(piece.span.text, piece.kind)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explain(piece, error) from None
    return _node(tree, piece.span, depth=0)


@lru_cache(maxsize=1 << 14)
def _tree(text: str, kind: Kind) -> Tree[Token]:
    """Return its parse, which is cached because an edit leaves most pieces as they were."""
    return parser().parse(text, start=kind.value)


@cache
def parser() -> Lark:
    return Lark(
        (shipped_folder("grammar") / "logitext.lark").read_text(encoding="utf-8"),
        parser="lalr",
        start=[kind.value for kind in _SHAPES],
        propagate_positions=True,
        maybe_placeholders=False,
    )


def _node(tree: Tree[Token] | Token, piece: Span, depth: int) -> Node:
    if isinstance(tree, Token):
        return Node(tree.type, piece.part(tree.start_pos or 0, tree.end_pos or 0))
    span = piece if tree.meta.empty else piece.part(tree.meta.start_pos, tree.meta.end_pos)
    if depth > MAX_NESTING:
        hint = "give parts of it names of their own"
        raise Mistake(span, f"this is nested more than {MAX_NESTING} deep", hint)
    children = list(tree.children)
    # A ladder of `else` is long, not deep: flatten it to value, condition, ..., last value.
    while tree.data == "conditional" == getattr(children[-1], "data", None):
        children[-1:] = children[-1].children  # type: ignore[union-attr]
    return Node(str(tree.data), span, tuple(_node(child, piece, depth + 1) for child in children))


def _explain(piece: Piece, error: UnexpectedCharacters | UnexpectedToken) -> Mistake:
    text, hint = piece.span.text, _SHAPES[piece.kind]
    if piece.kind is Kind.BINDING and text.startswith("[["):
        hint += "; write `\\[[` if it is only text"
        return Mistake(piece.span, "this clause has no name", hint)
    if re.match(r"\{\{\s*for(some|all)\b", text):
        hint = "put it in a clause: `{{let v = [[it mentions {{forsome [[a]], [[b]]}}]]}}`"
        return Mistake(piece.span, "this list is outside any `let`", hint)

    at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(text) if at_end else error.pos_in_stream or 0
    position += len(text[position:]) - len(text[position:].lstrip())
    found = match[0] if (match := _FOUND.match(text, position)) else ""
    allowed = error.accepts if isinstance(error, UnexpectedToken) else error.allowed
    expected = [words for token, words in _EXPECTATIONS.items() if token in allowed]
    if piece.kind is Kind.STATEMENT:
        hint = _SLIPS.get(found, hint)
        expected = ["a value"] if "NAME" in allowed else expected if at_end else []
    elif "QUOTED" in allowed:
        expected = ["a phrase in quotes"]
    elif "_LET" in allowed:
        hint += "; write `\\{{` if it is only text"

    message = f"unexpected `{found}`" if found else "the line ends too soon"
    if expected:
        message += f": expected {' or '.join(expected)}"
    return Mistake(piece.span.part(position, position + len(found)), message, hint)
