"""Collect what a document declares, binds, defines and requires, before any name is resolved."""

import re
from dataclasses import dataclass
from functools import cached_property

from logitext.language.clauses import Clause, ListClause, expand
from logitext.language.diagnostics import (
    Diagnostic,
    DocumentError,
    Mistake,
    Source,
    Span,
    closest,
    listed,
)
from logitext.language.expressions import CONSTANTS
from logitext.language.scanner import COMMENT, Kind, Piece, scan, unescape
from logitext.language.syntax import Node, parse_piece

MAX_NAMES = 20_000
TYPES = ("bool", "str", "int", "real")

_BOUND_NAME = re.compile(r"\{\{\s*(?:\w+\s+)?([\w.]+)")
_NAMES_IN = {
    Kind.STATEMENT: re.compile(r"\A([\w.]+)\s*=(?!=)"),
    Kind.HEADER: re.compile(r"(\w+)"),
}


@dataclass(frozen=True, slots=True)
class Declaration:
    span: Span
    type: str | None
    """As written, or as its place in the header implies."""


@dataclass(frozen=True, slots=True)
class Equation:
    name: str
    span: Span
    statement: Node


Definition = Clause | ListClause | Equation


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.diagnostics: list[Diagnostic] = []
        self.declarations: dict[str, Declaration] = {}
        self.outputs: list[str] = []
        self.definitions: dict[str, Definition] = {}
        self.constraints: list[Node] = []
        self.goals: list[Node] = []
        self.uses: list[tuple[Node, Node]] = []
        """Each path, and the name that it is used as."""
        self.leads: dict[Span, str] = {}
        """By the place of each clause: the prose just before it."""
        self._prose: list[str] = []
        self.broken: set[str] = set()
        """Names whose own mistake is already reported; reading one is not a further mistake."""
        self.abandoned: list[Span] = []
        """The pieces that could not be read."""

        for piece in scan(source, self.diagnostics):
            if piece.kind is Kind.PROSE:
                self._prose.append(unescape(COMMENT.sub("", piece.span.text)))
            elif piece.kind is Kind.BROKEN:
                self._give_up_on(piece)
            else:
                try:
                    self._add(piece)
                except Mistake as mistake:
                    self.diagnostics.append(mistake.diagnostic)
                    self._give_up_on(piece)
            if len(self.definitions) > MAX_NAMES:
                message = f"the document has more than {MAX_NAMES:,} clauses and definitions"
                raise DocumentError([Diagnostic(piece.span, message, "split it into several")])

    @cached_property
    def context(self) -> str:
        """The prose on one line, with `…` where clauses stand."""
        return re.sub(r"…( …)+", "…", " ".join("".join(self._prose).split()))

    @cached_property
    def free_variables(self) -> dict[str, str]:
        """The types of its texts and inputs."""
        return {
            name: declaration.type or "bool"
            for name, declaration in self.declarations.items()
            if name not in self.definitions and name not in self.broken
        }

    def _give_up_on(self, piece: Piece) -> None:
        self.abandoned.append(piece.span)
        self.broken.update(_NAMES_IN.get(piece.kind, _BOUND_NAME).findall(piece.span.text))

    def _add(self, piece: Piece) -> None:
        node = parse_piece(piece)
        if piece.kind is Kind.HEADER:
            self._declare(node)
        elif piece.kind is Kind.BINDING:
            name, *written = node.children[0].children
            _require_plain_name(name)
            if written and _type(written[0]) == "str":
                hint = "a clause is true or false, or reads an `int` or a `real`"
                raise Mistake(written[0].span, "a clause cannot be a text", hint)
            lead = " ".join(re.split(r"\n\s*\n", self._prose[-1].rstrip())[-1].split())
            self._prose.append(" … ")
            for definition in expand(node):
                self._define(definition)
                self.leads[definition.span] = lead
        elif node.kind == "goal":
            self.goals.append(node)
        elif node.kind == "use":
            path, alias = node.children
            _require_plain_name(alias)
            self.uses.append((path, alias))
        elif len(node.children) == 1:
            self.constraints.append(node)
        else:
            name = node.children[0]
            _require_plain_name(name)
            self._define(Equation(name.text, name.span, node))

    def _define(self, definition: Definition) -> None:
        name = definition.name
        if first := self.definitions.get(name):
            hint = f"it already has a meaning from line {first.span.line}; rename one of the two"
            raise Mistake(definition.span, f"`{name}` is defined a second time", hint)
        self.definitions[name] = definition

    def _declare(self, header: Node) -> None:
        has_outputs = len(header.children) == 2
        for place, declarations in enumerate(header.children):
            for declaration in declarations.children:
                name, *written = declaration.children
                _require_plain_name(name)
                implied = "str" if has_outputs and place == 0 else None
                declared = Declaration(name.span, _type(written[0]) if written else implied)
                first = self.declarations.setdefault(name.text, declared)
                if (first.type or "bool") != (declared.type or "bool"):
                    hint = f"it has another type on line {first.span.line}"
                    raise Mistake(name.span, f"`{name.text}` is declared a second time", hint)
                if place == 1 and name.text not in self.outputs:
                    self.outputs.append(name.text)


def _require_plain_name(name: Node) -> None:
    if "." in name.text or name.text in CONSTANTS:
        hint = "use letters, digits and `_`; `True`, `False` and names with dots are reserved"
        raise Mistake(name.span, f"`{name.text}` cannot be a name", hint)


def _type(written: Node) -> str:
    if written.text not in TYPES:
        guess = "real" if written.text == "float" else closest(written.text, TYPES)
        hint = f"did you mean `{guess}`?" if guess else f"the types are {listed(TYPES)}"
        raise Mistake(written.span, f"unknown type `{written.text}`", hint)
    return written.text
