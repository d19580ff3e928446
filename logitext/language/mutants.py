"""List the small mistakes that an author could have made in a policy's definitions.

The policy is read again, and each Boolean part of a definition gets a name of its own. A mutant is
then one other formula for one name, however long the policy is. A choice is several formulas, so it
is built with a *switch* for each of its mutants: a name for false, which the mutant makes true.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from logitext.language.choices import Choice, merged, stepped
from logitext.language.clauses import ListClause
from logitext.language.diagnostics import Source, Span
from logitext.language.document import Document
from logitext.language.expressions import Interpreter, Meaning, called, spread
from logitext.language.formulas import FALSE, TRUE, Formula, all_of, any_of, constant, variable
from logitext.language.linking import Project
from logitext.language.numbers import Sum
from logitext.language.resolver import Resolver
from logitext.language.syntax import Node

_LONGEST_QUOTATION = 60
_OPERATORS = {"conjunction": "and", "disjunction": "or"}
_SWAPS = {"and": "or", "or": "and", "And": "Or", "Or": "And", "Xor": "Or"}
_SWAPS |= {">": ">=", ">=": ">", "<": "<=", "<=": "<", "==": "!=", "!=": "=="}
_OPPOSITES = {"max": "min", "min": "max", "step_down": "step_up", "step_up": "step_down"}
# The value that an operand might as well have, once it is dropped.
_NEUTRAL = dict.fromkeys(("conjunction", "And"), TRUE)
_NEUTRAL |= dict.fromkeys(("disjunction", "Or", "sum", "Sum", "AtLeast", "AtMost"), FALSE)


@dataclass(frozen=True, eq=False, slots=True)
class Mutant:
    change: str
    span: Span = field(repr=False)
    name: str = field(repr=False)
    formula: Formula = field(repr=False)
    """What the part of that name would then mean."""

    def __str__(self) -> str:
        return f"{self.change} ({PurePath(self.span.source.name).name}, line {self.span.line})"


class Mutator(Resolver):
    """Its rules mean what the document's do, and have a name for every part."""

    def __init__(self, doc: Document, *, mutates_choices: bool = True) -> None:
        self.doubted: dict[str, Sequence[Formula]] = {}
        """The cases under each part that is an `unsure`. Its own formula is over atoms."""
        self._mutates_choices = mutates_choices
        self._mutants: dict[tuple[str, Formula], Mutant] = {}
        super().__init__(Project(doc.source, lambda user, written: doc.used[user, written]))
        for definition in self.project.definitions.values():
            if isinstance(definition, ListClause):
                self._mutate_list(definition)

    @property
    def mutants(self) -> list[Mutant]:
        return sorted(self._mutants.values(), key=lambda mutant: mutant.span.place)

    @property
    def formulas(self) -> dict[str, Formula]:
        return {name: rule.formula for name, rule in self._rules.items()}

    def part(self, formula: Formula, span: Span) -> Formula:
        return self._name(f"#{len(self._rules)}", formula, span)

    def formula_of(self, part: Formula) -> Formula:
        return self._rules[part.reads[0]].formula

    def add(self, change: str, span: Span, part: Meaning, formula: Meaning) -> None:
        """Only a Boolean part has a name, and so can change. Of equal changes, the outer counts."""
        if isinstance(part, Formula) and isinstance(formula, Formula):
            (name,) = part.reads
            if formula is not self.formula_of(part):
                self._mutants[name, formula] = Mutant(change, span, name, formula)

    def switch(self, change: str, span: Span) -> Formula:
        self.add(change, span, switch := self.part(FALSE, span), TRUE)
        return switch

    def switched(self, change: str, span: Span, own: Choice, other: Meaning) -> Choice:
        if not self._mutates_choices or not isinstance(other, Choice):
            return own
        switch = self.switch(change, span)
        cases = [(option, when & ~switch) for option, when in own.options.items()]
        cases += [(option, when & switch) for option, when in other.options.items()]
        return merged(cases, [own.order] if other.options.keys() <= set(own.order) else [])

    def _interpreter(self, node: Node, *, for_goal: bool = False) -> Interpreter:
        if for_goal or len(node.children) < 2:  # Goals and constraints decide no verdict.
            return super()._interpreter(node, for_goal=for_goal)
        prefix = self.project.scopes[node.span.source].prefix
        return _MutatingInterpreter(self, self._look_up, self._orders, self.observations, prefix)

    def _mutate_list(self, clause: ListClause) -> None:
        name, span = clause.name, clause.span
        items = [self.part(variable(item), span) for item in clause.items]
        meant, wrong = ("forall", "forsome") if clause.needs_all else ("forsome", "forall")
        formulas = {"forall": all_of(items), "forsome": any_of(items)}
        whole = self._name(name, formulas[meant], span)
        self.add(f"`{wrong}` for `{meant}` in `{name}`", span, whole, formulas[wrong])
        for item, part in zip(clause.items, items, strict=True):
            self.add(f"`{item}` dropped from `{name}`", span, part, constant(clause.needs_all))


class _MutatingInterpreter(Interpreter):
    def __init__(self, mutator: Mutator, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._mutator = mutator
        self._meanings: dict[tuple[str, Span], Meaning] = {}
        self._swaps: dict[Span, Formula] = {}
        """The switch between `max` and `min`, for each call on numbers."""

    def meaning(self, node: Node) -> Meaning:
        if (key := (node.kind, node.span)) not in self._meanings:
            meaning = super().meaning(node)
            if isinstance(meaning, Formula):
                meaning = self._mutator.part(meaning, node.span)
            self._meanings[key] = meaning
            if node.kind not in ("name", "number", "option"):
                self._mutate(node, meaning)
        return self._meanings[key]

    def _call(self, call: Node) -> Meaning:
        own, (function, operands) = super()._call(call), called(call)
        if function in ("step_down", "step_up") and isinstance(own, Choice):
            (operand,), _ = self._in_order(call, operands)
            other = stepped(operand, own.order, -1 if function == "step_up" else 1)
            own = self._mutator.switched(_swap_of(call), call.span, own, other)
            change = f"`{function}` dropped from {_quoted(call)}"
            return self._mutator.switched(change, call.span, own, operand)
        return own

    def _extreme(self, call: Node, nodes: Sequence[Node], *, is_max: bool) -> Meaning:
        if not isinstance(self.meaning(nodes[0]), Choice):
            self._swaps[call.span] = self._mutator.switch(_swap_of(call), call.span)
            return super()._extreme(call, nodes, is_max=is_max)
        choices, (order, *_) = self._in_order(call, nodes)
        other = super()._extreme(call, nodes, is_max=not is_max)
        options = (option for choice in choices for option in choice.options)
        neutral = Choice({(min if is_max else max)(options, key=order.index): TRUE})
        for each, choice in zip(nodes, choices, strict=True):
            dropped = self._mutator.switched(_drop_of(each, call), each.span, choice, neutral)
            self._meanings[each.kind, each.span] = dropped
        own = super()._extreme(call, nodes, is_max=is_max)
        assert isinstance(own, Choice)  # as its operands are
        return self._mutator.switched(_swap_of(call), call.span, own, other)

    def _stays(self, call: Node, place: int, formula: Formula) -> Formula:
        if formula in (TRUE, FALSE):  # A fixed number must stay one, to be a factor or a divisor.
            return formula
        part = self._mutator.part(formula ^ self._swaps[call.span], call.span)
        operands = called(call)[1]
        for each, value in [(operands[place], TRUE), *[(operands[0], FALSE)] * (place == 1)]:
            self._mutator.add(_drop_of(each, call), each.span, part, value)
        return part

    def _mutate(self, node: Node, own: Meaning) -> None:
        add, whole, operator = self._mutator.add, _quoted(node), node.kind
        operands: Sequence[Node] = node.children
        if node.kind == "call":
            operator, operands = called(node)
            node = replace(node, children=(node.children[0], *operands))
        if operator in _NEUTRAL:
            for each in operands[::2] if operator == "sum" else operands:
                add(_drop_of(each, node), each.span, self.meaning(each), _NEUTRAL[operator])
        elif operator in ("negation", "Not"):
            add(f"`not` dropped from {whole}", node.span, own, self.meaning(operands[0]))
        elif operator == "unsure" and isinstance(own, Formula):
            self._mutator.doubted[own.reads[0]] = self._cases(operands[0])
            add(f"`unsure` dropped from {whole}", node.span, own, self.meaning(operands[0]))
        elif operator == "conditional":
            self._mutate_ladder(operands[1::2])
        elif operator == "If":
            self._mutate_ladder(operands[:1])
        if isinstance(own, Formula):
            for change, other in self._edits(node, operator):
                add(f"{change} {whole}", node.span, own, super().meaning(other))

    def _mutate_ladder(self, conditions: Sequence[Node]) -> None:
        add, formula_of = self._mutator.add, self._mutator.formula_of
        for each in conditions:
            add(f"the branch for {_quoted(each)} dropped", each.span, self.truth(each), FALSE)
        for first, second in pairwise(conditions):
            part = self.truth(first)
            change = f"the branches for {_quoted(first)} and {_quoted(second)} swapped"
            add(change, first.span, part, formula_of(part) & ~self.truth(second))

    def _edits(self, node: Node, operator: str) -> Iterator[tuple[str, Node]]:
        """The node with an operator swapped, a boundary moved or an item of a list dropped."""
        if operator in _OPERATORS:
            (kind,) = _OPERATORS.keys() - {operator}
            yield f"`{_OPERATORS[kind]}` for `{_OPERATORS[operator]}` in", replace(node, kind=kind)
        for place, child in enumerate(node.children):
            for change, other in self._stand_ins(child, operator):
                children = (*node.children[:place], other, *node.children[place + 1 :])
                yield change, replace(node, children=children)

    def _stand_ins(self, node: Node, operator: str) -> Iterator[tuple[str, Node]]:
        others: Iterable[Node] = ()
        if node.kind == "sequence":
            for item in (items := spread([node])):
                rest = tuple(each for each in items if each is not item)
                yield f"{_quoted(item)} dropped from", replace(node, children=rest)
        elif node.kind in ("NAME", "COMPARATOR"):
            word = _SWAPS.get(node.text.removeprefix("z3."))
            others = [_token(node.kind, word)] if word else ()
        elif operator in ("comparison", "AtLeast", "AtMost"):
            others = _neighbours(self.meaning(node))
        yield from ((f"`{other.text}` for {_quoted(node)} in", other) for other in others)


def _swap_of(call: Node) -> str:
    function, _ = called(call)
    return f"`{_OPPOSITES[function]}` for `{function}` in {_quoted(call)}"


def _drop_of(operand: Node, whole: Node) -> str:
    return f"{_quoted(operand)} dropped from {_quoted(whole)}"


def _neighbours(meaning: Meaning) -> Iterator[Node]:
    """For a fixed number, those that are one less and one more in its last digit."""
    if isinstance(meaning, Sum) and not meaning.has_variables and not meaning.conditions:
        number = Decimal(meaning.value({}, {}) or 0)
        step = Decimal(1).scaleb(min(0, int(number.as_tuple().exponent)))
        for digits in (_token("NUMBER", f"{number + sign * step:f}") for sign in (-1, 1)):
            yield Node("number", digits.span, (digits,))


def _token(kind: str, text: str) -> Node:
    return Node(kind, Span(Source("", text), 0, len(text)))


def _quoted(node: Node) -> str:
    words = node.span.words
    return f"`{words[:_LONGEST_QUOTATION]}{'…' * (len(words) > _LONGEST_QUOTATION)}`"
