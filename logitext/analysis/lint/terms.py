"""Parts of a definition that could be struck out without changing it.

A part has a say only under some conditions: in `a or b`, `b` has one where `a` is false. If it
cannot then take the value that would make a difference, it is needless.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.language.expressions import spread
from logitext.language.formulas import Formula
from logitext.language.outline import Equation
from logitext.language.syntax import Node
from logitext.language.temporal import Past

_MOST_QUOTED = 4


class _Condition(NamedTuple):
    node: Node
    formula: Formula
    """Over atoms: that the node is true, or that it is false."""


def needless_terms(context: LintContext) -> Iterator[Finding]:
    doc = context.doc
    for name, definition in context.definitions.items():
        if not isinstance(definition, Equation):
            continue
        # In a rule that is constant every part is needless, and that is reported once.
        is_boolean = name not in doc.sums and name not in doc.choices
        values = (True, False) if is_boolean else ()
        if all(context.possible([doc.formula(name, v)], definition.span) for v in values):
            yield from _TermVisitor(context, name).visit(
                definition.statement.children[1], [], False
            )


class _TermVisitor:
    def __init__(self, context: LintContext, name: str) -> None:
        self._context = context
        self._name = name

    def visit(self, node: Node, given: list[_Condition], excepts: bool) -> Iterator[Finding]:
        """`given` is when the node has a say; `excepts` is whether it is under a `not`."""
        kind, parts = _shape(node)
        if kind in ("conjunction", "disjunction"):
            yield from self._junction(parts, kind == "conjunction", given, excepts)
        elif kind == "conditional":
            yield from self._ladder(parts, given, excepts)
        elif kind in get_args(Past):
            # What is remembered has a say later, whatever holds now.
            for part in parts:
                yield from self.visit(part, [], False)
        else:
            for part in parts:
                yield from self.visit(part, given, excepts != (kind == "negation"))

    def _junction(
        self, parts: Sequence[Node], needs_all: bool, given: list[_Condition], excepts: bool
    ) -> Iterator[Finding]:
        neutral = [self._being(part, needs_all) for part in parts]
        # From the end, and each needless part is dropped: of two equal ones, the first stays.
        for term in neutral[::-1]:
            others = [*given, *(other for other in neutral if other is not term)]
            kind, inner = _shape(term.node)
            if self._possible(~term.formula, others, term.node):
                yield from self.visit(term.node, others, excepts)
                continue
            neutral.remove(term)
            if needs_all and kind == "negation" and not excepts:
                code, message = "dead-exception", f"the exception {_quote(inner[0])} never applies"
            elif needs_all:
                code, message = "needless-condition", f"{_quote(term.node)} adds no condition"
            elif excepts:
                code, message = "dead-exception", f"the exception {_quote(term.node)} adds no case"
            else:
                code, message = "consumed-rule", f"{_quote(term.node)} adds no case"
            yield self._report(code, message, term.node, ~term.formula, others)

    def _ladder(
        self, parts: Sequence[Node], given: list[_Condition], excepts: bool
    ) -> Iterator[Finding]:
        reached = list(given)
        for value, condition in zip(parts[:-1:2], parts[1::2], strict=True):
            taken = self._being(condition, True)
            if not self._possible(taken.formula, reached, condition):
                message = f"the branch for {_quote(condition)} is never taken"
                yield self._report("consumed-rule", message, condition, taken.formula, reached)
                continue
            passed = _Condition(condition, ~taken.formula)
            if not self._possible(passed.formula, reached, condition):
                message = f"no branch after the one for {_quote(condition)} is ever taken"
                yield self._report("consumed-rule", message, condition, passed.formula, reached)
                return
            yield from self.visit(condition, reached, False)
            yield from self.visit(value, [*reached, taken], excepts)
            reached = [*reached, passed]
        yield from self.visit(parts[-1], reached, excepts)

    def _being(self, node: Node, value: bool) -> _Condition:
        meaning = self._context.resolver.meaning_of(node)
        assert isinstance(meaning, Formula)  # or the definition would not have loaded
        formula = self._context.doc.expand(meaning)
        return _Condition(node, formula if value else ~formula)

    def _possible(self, formula: Formula, given: list[_Condition], node: Node) -> bool:
        return self._context.possible([formula, *(each.formula for each in given)], node.span)

    def _report(
        self, code: str, message: str, node: Node, formula: Formula, given: list[_Condition]
    ) -> Finding:
        nodes = {each.formula: each.node for each in given}
        causes = [nodes[f] for f in self._context.culprits([formula, *nodes]) if f in nodes]
        quoted = ", ".join(map(_quote, causes[:_MOST_QUOTED]))
        quoted += ", …" * (len(causes) > _MOST_QUOTED)
        cause = f"it is settled by {quoted}" if causes else "it has only one possible value"
        hint = f"{cause}; remove it, or mend the rule"
        lines = [each.span for each in causes]
        message = f"{message} in `{self._name}`"
        return finding(code, node.span, message, hint, name=self._name, lines=lines)


def _shape(node: Node) -> tuple[str, Sequence[Node]]:
    """Its kind and parts, the same whether it is written with operators or with z3py's calls."""
    if node.kind != "call":
        return node.kind, node.children
    function, *rest = node.children
    name, arguments = function.text.removeprefix("z3."), spread(rest)
    if name == "If":
        return "conditional", (arguments[1], arguments[0], arguments[2])
    return {"And": "conjunction", "Or": "disjunction", "Not": "negation"}.get(name, name), arguments


def _quote(node: Node) -> str:
    return f"`{node.span.words}`"
