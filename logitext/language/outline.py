"""Collect a document's prose, declarations, clauses and statements, before any name is resolved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import accumulate

from logitext.language.choices import Order, option_key
from logitext.language.diagnostics import (
    Diagnostic,
    DocumentError,
    Mistake,
    Source,
    Span,
    closest,
    listed,
)
from logitext.language.document import Provision
from logitext.language.expressions import CONSTANTS, no_such_option
from logitext.language.formulas import Scalar
from logitext.language.syntax import COMMENT, Kind, Node, Piece, parse_piece, scan, unescape

# Lists multiply: three lists of twenty items would be 8,000 questions about every message.
MAX_LEAVES_PER_CLAUSE = 2_000
_WHERE_WORDS_GO = "write them between `[[` and `]]`"
_BOUNDARY = "\0"

MAX_NAMES = 20_000
MAX_OPTIONS = 1_000
TYPES = ("bool", "str", "int", "real", "Literal")

_BOUND_NAME = re.compile(r"\{\{\s*(?:\w+\s+)?([\w.]+)")
_NAMES_IN = {
    Kind.STATEMENT: re.compile(r"\A([\w.]+)\s*=(?!=)"),
    Kind.HEADER: re.compile(r"(\w+)"),
}


@dataclass(frozen=True, slots=True)
class Reference:
    """One `"phrase" is variable` of a `where`."""

    phrase: str
    variable: Node
    span: Span
    """Of the phrase."""


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    holds: bool
    span: Span


@dataclass(frozen=True, slots=True)
class Clause:
    name: str
    span: Span
    parts: tuple[Node, ...]
    references: tuple[Reference, ...] = ()
    examples: tuple[Example, ...] = ()
    type: Node | None = None

    @property
    def words(self) -> str:
        return " ".join(unescape("".join(part.text for part in self.parts)).split())


@dataclass(frozen=True, slots=True)
class ListClause:
    """A clause with a list, which holds when some or all of its items do."""

    name: str
    span: Span
    needs_all: bool
    items: tuple[str, ...]
    written: Node
    """The list itself."""
    before: str
    after: str
    """The clause's words on each side of the list."""


def expand(binding: Node) -> Iterator[Clause | ListClause]:
    """Yield what a binding names: itself, and then its items in reading order."""
    whole = _read(binding)
    if _leaf_count(whole.parts) > MAX_LEAVES_PER_CLAUSE:
        message = f"the lists in `{whole.name}` multiply to over {MAX_LEAVES_PER_CLAUSE:,} clauses"
        raise Mistake(whole.span, message, "give each list a clause of its own")

    named: set[Span] = set()
    pending = [whole]
    while pending:
        clause = pending.pop()
        place = next((n for n, part in enumerate(clause.parts) if part.kind != "WORDS"), None)
        if place is None:
            if not clause.words:
                raise Mistake(clause.span, f"`{clause.name}` has no words", _WHERE_WORDS_GO)
            yield clause
            continue

        before, (listing, *after) = clause.parts[:place], clause.parts[place:]
        needs_all = listing.children[0].text == "forall"
        _require_shareable(clause, needs_all)
        items = []
        for number, item in enumerate(map(_open_item, _items(listing)), 1):
            if item.name and item.span in named:
                message = f"`{item.name}` would name several clauses, as lists multiply"
                raise Mistake(item.span, message, "name items of the first list only")
            named.add(item.span)
            items.append(
                replace(
                    item,
                    name=item.name or f"{clause.name}.{number}",
                    parts=(*before, *item.parts, *after),
                    references=clause.references + item.references,
                    examples=clause.examples + item.examples,
                )
            )
        names = tuple(item.name for item in items)
        around = (replace(clause, parts=tuple(side)).words for side in (before, after))
        yield ListClause(clause.name, clause.span, needs_all, names, listing, *around)
        pending += reversed(items)


def _read(binding: Node) -> Clause:
    *_, declaration, clause, where, likenesses = binding.children
    name, *written = declaration.children
    pairs = (reference.children for reference in where.children)
    references = tuple(Reference(_unquoted(words), name, words.span) for words, name in pairs)
    examples, holds = [], True
    for token in likenesses.children:
        if token.kind == "LIKENESS":
            holds = token.text == "like"
        else:
            examples.append(Example(_unquoted(token), holds, token.span))
    type = written[0] if written and written[0].text != "bool" else None
    return Clause(name.text, name.span, clause.children, references, tuple(examples), type)


def _require_shareable(clause: Clause, needs_all: bool) -> None:
    """Each item inherits the type and the examples, so they must hold for each."""
    if clause.type:
        raise Mistake(clause.type.span, "a number cannot have a list", "read each number alone")
    for example in clause.examples:
        if example.holds != needs_all:
            hint = 'put it on its item: `{{let name = [[item]] like "..."}}`'
            raise Mistake(example.span, "this example does not say which item it is for", hint)


def _items(listing: Node) -> list[Node]:
    return [part for part in listing.children[1:] if part.kind != "WORDS"]


def _open_item(item: Node) -> Clause:
    """Return an item as a clause, which has a name only if a `let` gives it one."""
    parts = (item,) if item.kind == "binding" else item.children
    for place, part in enumerate(parts):
        if part.kind == "binding":
            own = _read(part)
            if own.type:
                raise Mistake(own.type.span, "an item cannot be a number", "read each number alone")
            return replace(own, parts=(*parts[:place], *own.parts, *parts[place + 1 :]))
    if not "".join(part.text for part in parts).strip():
        raise Mistake(item.span, "this item has no words", _WHERE_WORDS_GO)
    return Clause("", item.span, parts)


def _leaf_count(parts: tuple[Node, ...]) -> int:
    count = 1
    for part in parts:
        if part.kind == "binding":
            hint = "close the outer clause first; only an item of a list can have its own `let`"
            raise Mistake(part.children[0].span, "this `let` is inside another clause", hint)
        if part.kind == "list":
            items = _items(part)
            if not items:
                raise Mistake(part.span, "this list has no items", "write each as `[[item]]`")
            count *= sum(_leaf_count(_open_item(item).parts) for item in items)
    return count


def _unquoted(quoted: Node) -> str:
    return " ".join(quoted.text[1:-1].split())


class Prose:
    """A policy as a judge reads it: no logic, and `…` where statements stand.

    The pieces of one file are added in reading order, and then it is read.
    """

    def __init__(self) -> None:
        self.leads: dict[Span, str] = {}
        """By the place of each clause: the prose just before it."""
        self._pieces = [""]
        self._is_exception: dict[Span, bool] = {}

    def add_text(self, text: str) -> None:
        self._pieces.append(text.replace(_BOUNDARY, " "))

    def add_statements(self, spans: Iterable[Span]) -> None:
        """Their words are left out, so that rewording one makes no other question stale."""
        lead = " ".join(re.split(r"\n\s*\n", self._pieces[-1].rstrip())[-1].split())
        self.leads |= dict.fromkeys(spans, lead)
        self._pieces.append(" … ")

    def add_provision(self, span: Span, words: str, *, is_exception: bool) -> None:
        self.leads[span] = ""
        self._is_exception[span] = is_exception
        self._pieces.append(_BOUNDARY + words.replace(_BOUNDARY, " ") + _BOUNDARY)

    @cached_property
    def text(self) -> str:
        return "".join(self._parts)

    @cached_property
    def provisions(self) -> dict[Span, Provision]:
        bounds = list(accumulate(map(len, self._parts)))
        places = zip(self._is_exception.items(), bounds[:-1:2], bounds[1::2], strict=True)
        return {span: Provision(excepts, start, end) for (span, excepts), start, end in places}

    @cached_property
    def all_provisions(self) -> tuple[Provision, ...]:
        return tuple(self.provisions.values())

    @cached_property
    def _parts(self) -> list[str]:
        """The text between provisions and the words of each, in alternation."""
        whole = "".join(self._pieces)
        # Headings and lists give provisions their meaning, so their lines are kept.
        lines = whole.splitlines() if self._is_exception else [whole]
        tidy = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
        return re.sub(r"…( …)+", "…", tidy).split(_BOUNDARY)


@dataclass(frozen=True, slots=True)
class Declaration:
    span: Span
    type: str | None
    """As written, or as its place in the header implies."""
    options: Order = ()
    default: Scalar | None = None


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
        self.prose = Prose()
        self.broken: set[str] = set()
        """Names whose own mistake is already reported; reading one is not a further mistake."""
        self.abandoned: list[Span] = []
        """The pieces that could not be read."""

        for piece in scan(source, self.diagnostics):
            if piece.kind is Kind.PROSE:
                self.prose.add_text(unescape(COMMENT.sub("", piece.span.text)))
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
            name, *written = node.find("declaration")[0].children
            _require_plain_name(name)
            if written and (type := _type(written[0])) in ("str", "Literal"):
                what = "a text" if type == "str" else "a choice"
                hint = "a clause is true or false, or reads an `int` or a `real`"
                raise Mistake(written[0].span, f"a clause cannot be {what}", hint)
            clauses = list(expand(node))
            if node.kind == "binding":
                self.prose.add_statements(clause.span for clause in clauses)
            elif isinstance(whole := clauses[0], Clause) and not whole.type:
                is_exception = node.children[0].text == "exception"
                self.prose.add_provision(whole.span, whole.words, is_exception=is_exception)
            else:
                message = f"an `{node.children[0].text}` cannot have a list or read a number"
                raise Mistake(name.span, message, "mark each passage alone, or use `let`")
            for clause in clauses:
                self._define(clause)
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
                declared = _declared(name, written, "str" if has_outputs and place == 0 else None)
                first = self.declarations.setdefault(name.text, declared)
                if len({(d.type or "bool", d.options, d.default) for d in (first, declared)}) > 1:
                    hint = f"it has another type or default on line {first.span.line}"
                    raise Mistake(name.span, f"`{name.text}` is declared a second time", hint)
                if place == 1 and name.text not in self.outputs:
                    self.outputs.append(name.text)


def _declared(name: Node, written: list[Node], implied: str | None) -> Declaration:
    parts = {part.kind: part for part in written}
    type = _type(parts["NAME"]) if "NAME" in parts else None if "default" in parts else implied
    if (type == "Literal") != ("options" in parts):
        hint = f'list them lowest first, as in `{name.text}:Literal["low", "high"]`'
        raise Mistake(parts["NAME"].span, "named values are written `Literal[...]`", hint)
    options = _options(parts["options"]) if "options" in parts else ()
    default = _default(parts["default"].children[0], type, options) if "default" in parts else None
    return Declaration(name.span, type, options, default)


def _options(listing: Node) -> Order:
    if len(listing.children) > MAX_OPTIONS:
        raise Mistake(listing.span, f"this has more than {MAX_OPTIONS:,} values", "group them")
    options: dict[str, str] = {}
    for quoted in listing.children:
        key = option_key(quoted.text[1:-1])
        if not key or key in options:
            hint = "files are read without regard to case or spaces, so make each value distinct"
            raise Mistake(quoted.span, f"this value is {'repeated' if key else 'empty'}", hint)
        options[key] = quoted.text[1:-1]
    return tuple(options.values())


def _default(value: Node, type: str | None, options: Order) -> Scalar:
    words = "".join(value.text.split())
    if options and value.kind == "option":
        if value.text[1:-1] not in options:
            raise no_such_option(value, options)
        return value.text[1:-1]
    if type in (None, "bool") and words in CONSTANTS:
        return words == "True"
    if type == "int" and re.fullmatch(r"[-+]?[\d_]+", words):
        return int(words)
    if type == "real" and re.fullmatch(r"[-+]?[\d_.]+", words):
        return Decimal(words)
    if type == "str":
        hint = "only a Boolean, a number or a named value can"
        raise Mistake(value.span, "a text cannot have a default", hint)
    hint = 'write it as in `(strikes:int = 0, verified = False, plan:Literal["a", "b"] = "a")`'
    raise Mistake(value.span, f"this default is not a plain `{type or 'bool'}`", hint)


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
