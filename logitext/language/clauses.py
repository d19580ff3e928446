"""Expand a `let` into its leaves: each item of a list becomes a clause of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from logitext.language.diagnostics import Mistake, Span
from logitext.language.scanner import unescape
from logitext.language.syntax import Node

# Lists multiply: three lists of twenty items would be 8,000 questions about every message.
MAX_LEAVES_PER_CLAUSE = 2_000


@dataclass(frozen=True, slots=True)
class Reference:
    """One `"phrase" is variable` of a `where`."""

    phrase: str
    variable: Node


@dataclass(frozen=True, slots=True)
class Clause:
    name: str
    span: Span
    words: str
    references: tuple[Reference, ...]


@dataclass(frozen=True, slots=True)
class Listing:
    """A clause with a list, which holds when some or all of its items do."""

    name: str
    span: Span
    needs_all: bool
    items: tuple[str, ...]


def expand(binding: Node) -> Iterator[Clause | Listing]:
    """Yield what a binding names: itself, and then its items in reading order."""
    name, clause, where = binding.children
    if _leaf_count(clause.children) > MAX_LEAVES_PER_CLAUSE:
        message = f"the lists in `{name.text}` multiply to over {MAX_LEAVES_PER_CLAUSE:,} clauses"
        raise Mistake(name.span, message, "give each list a clause of its own")

    named: set[Span] = set()
    pending = [(name.text, name.span, clause.children, _references(where))]
    while pending:
        label, span, parts, references = pending.pop()
        place = next((n for n, part in enumerate(parts) if part.kind != "WORDS"), None)
        if place is None:
            words = " ".join(unescape("".join(part.text for part in parts)).split())
            if not words:
                raise Mistake(span, f"`{label}` has no words", "write them between `[[` and `]]`")
            yield Clause(label, span, words, references)
            continue

        quantifier, items = parts[place].children[0], _items(parts[place])
        expanded = []
        for number, item in enumerate(items, 1):
            own_name, inside, own_references = _open_item(item)
            if own_name is None:
                item_label, item_span = f"{label}.{number}", item.span
            elif own_name.span in named:
                message = f"`{own_name.text}` would name several clauses, as lists multiply"
                raise Mistake(own_name.span, message, "name items of the first list only")
            else:
                item_label, item_span = own_name.text, own_name.span
                named.add(item_span)
            item_parts = (*parts[:place], *inside, *parts[place + 1 :])
            expanded.append((item_label, item_span, item_parts, references + own_references))
        yield Listing(label, span, quantifier.text == "forall", tuple(e[0] for e in expanded))
        pending += reversed(expanded)


def _items(listing: Node) -> list[Node]:
    return [part for part in listing.children[1:] if part.kind != "WORDS"]


def _open_item(item: Node) -> tuple[Node | None, tuple[Node, ...], tuple[Reference, ...]]:
    """An item's own name if a `let` gives it one, its parts, and its own `where`."""
    parts = (item,) if item.kind == "binding" else item.children
    for place, part in enumerate(parts):
        if part.kind == "binding":
            name, clause, where = part.children
            return name, (*parts[:place], *clause.children, *parts[place + 1 :]), _references(where)
    if not "".join(part.text for part in parts).strip():
        raise Mistake(item.span, "this item has no words", "write them between `[[` and `]]`")
    return None, parts, ()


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
            count *= sum(_leaf_count(_open_item(item)[1]) for item in items)
    return count


def _references(where: Node) -> tuple[Reference, ...]:
    pairs = (reference.children for reference in where.children)
    return tuple(Reference(" ".join(quoted.text[1:-1].split()), name) for quoted, name in pairs)
