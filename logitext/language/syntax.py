"""Parse one piece of a document with the grammar, and put syntax errors in the author's terms."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from logitext.files import shipped_folder
from logitext.language.diagnostics import Mistake, Span
from logitext.language.scanner import MAX_NESTING, Kind, Piece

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
class Node:
    """A rule or a token of the grammar, by the name that it has there."""

    kind: str
    span: Span
    children: tuple["Node", ...] = ()

    @property
    def text(self) -> str:
        return self.span.text

    def find(self, kind: str) -> list["Node"]:
        """The nodes of one kind at any depth, in reading order."""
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
    """Remembered, as an edit leaves most pieces as they were."""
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
