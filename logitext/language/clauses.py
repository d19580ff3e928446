"""Expand a `let` into its leaves: each item of a list becomes a clause of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from logitext.language.diagnostics import Mistake, Span
from logitext.language.syntax import Node, unescape

# Lists multiply: three lists of twenty items would be 8,000 questions about every message.
MAX_LEAVES_PER_CLAUSE = 2_000
_WHERE_WORDS_GO = "write them between `[[` and `]]`"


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
    """It has a name only if a `let` gives it one."""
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
