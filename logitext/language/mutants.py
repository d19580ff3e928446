"""List the small mistakes that an author could have made in a policy's definitions.

A mutant is one definition with one node of its syntax tree replaced. `Resolver.outputs_with` gives
it its meaning, by the same rules as any other definition.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import PurePath
from typing import NamedTuple

from logitext.language.diagnostics import Mistake, Source, Span
from logitext.language.expressions import Meaning, called, spread
from logitext.language.formulas import Formula
from logitext.language.numbers import Sum
from logitext.language.outline import Definition, Equation, ListClause
from logitext.language.resolver import Resolver
from logitext.language.syntax import Node

_LONGEST_QUOTATION = 60
_JUNCTIONS = {"conjunction": "and", "disjunction": "or"}
_SWAPS = {"And": "Or", "Or": "And", "Xor": "Or", "max": "min", "min": "max"}
_SWAPS |= {"step_down": "step_up", "step_up": "step_down"}
_SWAPS |= {">": ">=", ">=": ">", "<": "<=", "<=": "<", "==": "!=", "!=": "=="}
# The value that an operand might as well have, once it is dropped.
_NEUTRAL = dict.fromkeys(("conjunction", "And"), "True")
_NEUTRAL |= dict.fromkeys(("disjunction", "Or", "sum", "Sum", "AtLeast", "AtMost"), "False")


@dataclass(frozen=True, eq=False, slots=True)
class Mutant:
    change: str
    span: Span = field(repr=False)
    definition: Definition = field(repr=False)

    def __str__(self) -> str:
        return f"{self.change} ({PurePath(self.span.source.name).name}, line {self.span.line})"


class _Replacement(NamedTuple):
    change: str
    old: Node
    new: Node
    place: Span | None = None
    """Where to point the author, if not at all of the old node."""


def mutants_of(resolver: Resolver) -> list[Mutant]:
    """Return them in reading order. Goals and constraints have none, as they decide no verdict."""
    found: list[Mutant] = []
    for definition in resolver.project.definitions.values():
        if isinstance(definition, ListClause):
            found += _of_list(definition)
        elif isinstance(definition, Equation):
            found += _of_equation(definition, resolver)
    return sorted(found, key=lambda mutant: mutant.span.place)


def _of_list(clause: ListClause) -> Iterator[Mutant]:
    name, span = clause.name, clause.span
    meant, wrong = ("forall", "forsome") if clause.needs_all else ("forsome", "forall")
    swapped = replace(clause, needs_all=not clause.needs_all)
    yield Mutant(f"`{wrong}` for `{meant}` in `{name}`", span, swapped)
    for item in clause.items:
        rest = tuple(each for each in clause.items if each != item)
        yield Mutant(f"`{item}` dropped from `{name}`", span, replace(clause, items=rest))


def _of_equation(equation: Equation, resolver: Resolver) -> Iterator[Mutant]:
    """Yield those that would load. Of two that give a node one meaning, the outer counts."""
    seen: set[tuple[Span, Meaning]] = set()
    for change, old, new, place in _replacements(equation.statement.children[1], resolver):
        with suppress(Mistake):
            meaning = None if new.kind in (*_JUNCTIONS, "conditional") else resolver.meaning_of(new)
            if isinstance(meaning, Formula):
                if (old.span, meaning) in seen:
                    continue
                seen.add((old.span, meaning))
            statement = _replaced(equation.statement, old, new)
            yield Mutant(change, place or old.span, replace(equation, statement=statement))


def _replacements(node: Node, resolver: Resolver) -> Iterator[_Replacement]:
    operator, operands = called(node) if node.kind == "call" else (node.kind, node.children)
    head, whole = node.children[:1] if node.kind == "call" else (), _quoted(node)
    flat = replace(node, children=(*head, *operands))
    if operator in _NEUTRAL:
        for each in operands[::2] if operator == "sum" else operands:
            neutral = _constant(_NEUTRAL[operator], each)
            if each.kind != "number":
                yield _Replacement(f"{_quoted(each)} dropped from {whole}", each, neutral)
    elif operator in ("max", "min"):
        for each in operands:
            other = next(other for other in operands if other is not each)
            yield _Replacement(f"{_quoted(each)} dropped from {whole}", each, other)
    elif operator in ("negation", "Not", "unsure", "step_down", "step_up"):
        word = "not" if operator in ("negation", "Not") else operator
        yield _Replacement(f"`{word}` dropped from {whole}", node, operands[0])
    elif operator in ("conditional", "If"):
        for each in operands[:1] if operator == "If" else operands[1::2]:
            never = _constant("False", each)
            yield _Replacement(f"the branch for {_quoted(each)} dropped", each, never)
        yield from _swapped_branches(node) if operator == "conditional" else ()
    if operator in _JUNCTIONS:
        (kind,) = _JUNCTIONS.keys() - {operator}
        change = f"`{_JUNCTIONS[kind]}` for `{_JUNCTIONS[operator]}` in {whole}"
        yield _Replacement(change, node, replace(node, kind=kind))
    for child in flat.children:
        for change, other in _stand_ins(child, operator, resolver):
            yield _Replacement(f"{change} {whole}", node, _replaced(flat, child, other))
    for each in operands:
        yield from _replacements(each, resolver) if each.children else ()


def _swapped_branches(ladder: Node) -> Iterator[_Replacement]:
    parts = ladder.children
    for at in range(0, len(parts) - 3, 2):
        first, second = parts[at : at + 2], parts[at + 2 : at + 4]  # each a value and its condition
        change = f"the branches for {_quoted(first[1])} and {_quoted(second[1])} swapped"
        swapped = replace(ladder, children=(*parts[:at], *second, *first, *parts[at + 4 :]))
        yield _Replacement(change, ladder, swapped, first[1].span)


def _stand_ins(node: Node, operator: str, resolver: Resolver) -> Iterator[tuple[str, Node]]:
    """Yield the node with an item dropped, an operator swapped or a boundary moved."""
    if node.kind == "sequence":
        for item in (items := spread([node])):
            rest = tuple(each for each in items if each is not item)
            yield f"{_quoted(item)} dropped from", replace(node, children=rest)
    elif not node.children:
        if operator != "name" and (word := _SWAPS.get(node.text.removeprefix("z3."))):
            yield f"`{word}` for {_quoted(node)} in", _token(node.kind, word)
    elif operator in ("comparison", "AtLeast", "AtMost"):
        for digits in _neighbours(resolver.meaning_of(node)):
            number = Node("number", node.span, (_token("NUMBER", digits),))
            yield f"`{digits}` for {_quoted(node)} in", number


def _neighbours(meaning: Meaning) -> Iterator[str]:
    """Yield, for a fixed number, those that are one less and one more in its last digit."""
    if isinstance(meaning, Sum) and not meaning.has_variables and not meaning.conditions:
        number = Decimal(meaning.value({}, {}) or 0)
        step = Decimal(1).scaleb(min(0, int(number.as_tuple().exponent)))
        yield from (f"{number + sign * step:f}" for sign in (-1, 1))


def _replaced(tree: Node, old: Node, new: Node) -> Node:
    if tree is old:
        return new
    if not tree.span.start <= old.span.start <= tree.span.end:
        return tree
    return replace(tree, children=tuple(_replaced(each, old, new) for each in tree.children))


def _constant(word: str, place: Node) -> Node:
    return Node("name", place.span, (_token("NAME", word),))


def _token(kind: str, text: str) -> Node:
    return Node(kind, Span(Source("", text), 0, len(text)))


def _quoted(node: Node) -> str:
    words = node.span.words
    return f"`{words[:_LONGEST_QUOTATION]}{'…' * (len(words) > _LONGEST_QUOTATION)}`"
