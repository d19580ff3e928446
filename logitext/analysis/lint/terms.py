"""Parts of a definition that could be struck out without changing it.

A part has a say only under some conditions: in `a or b`, `b` has one where `a` is false. If it
cannot then take the value that would make a difference, it is needless.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.language.diagnostics import listed
from logitext.language.expressions import called
from logitext.language.formulas import Formula
from logitext.language.outline import Equation
from logitext.language.syntax import Node
from logitext.language.temporal import Past

_MOST_QUOTED = 4


@dataclass(frozen=True, eq=False, slots=True)
class _Condition:
    node: Node
    formula: Formula
    """Abridged: that the node is true, or that it is false."""


def needless_terms(context: LintContext) -> Iterator[Finding]:
    doc = context.doc
    # After an edit, a rule that was sound is not checked again unless the edit reaches it.
    sound = _sound_rules(
        context.constraints, *context.updates.items(), *doc.orders.values(), *doc.tests
    )
    were_sound = set(sound)
    sound.clear()
    for name, definition in context.definitions.items():
        if not isinstance(definition, Equation):
            continue
        rule = (definition.statement.text, *_meanings(context, context.resolver.reads[name]))
        found: list[Finding] = []
        # In a rule that is constant every part is needless, and that is reported once.
        is_boolean = name not in doc.sums and name not in doc.choices
        values = (True, False) if is_boolean else ()
        if rule not in were_sound and all(context.can_be(name, value) for value in values):
            found += _TermVisitor(context, name).visit(definition.statement.children[1], False)
        if not found and not context.undecided:
            sound.add(rule)
        yield from found


@lru_cache(maxsize=8)
def _sound_rules(*setting: object) -> set[object]:
    """Those without a finding, in the last document that had this setting."""
    return set()


def _meanings(context: LintContext, names: list[str]) -> Iterator[object]:
    doc, short = context.doc, context.abridged
    for name in names:
        if number := doc.sums.get(name):
            yield number, *(when.replace(short) for when in number.conditions)
        else:
            values = doc.choices.get(name, [True])
            yield tuple((value, doc.claim(name, value).replace(short)) for value in values)


class _TermVisitor:
    def __init__(self, context: LintContext, name: str) -> None:
        self._context = context
        self._name = name
        self._given: dict[_Condition, bool] = {}
        """When the part being visited has a say: those marked true, which are also premises."""

    def visit(self, node: Node, excepts: bool) -> Iterator[Finding]:
        """`excepts` is whether the node is under a `not`."""
        kind, parts = _shape(node)
        if kind in ("conjunction", "disjunction"):
            yield from self._junction(parts, kind == "conjunction", excepts)
        elif kind == "conditional":
            yield from self._ladder(parts, excepts)
        elif kind in (*get_args(Past), "unsure"):
            # What is remembered or doubted has a say whatever holds now.
            given = self._assumed()
            self._assume(given, False)
            for part in parts:
                yield from self.visit(part, False)
            self._assume(given)
        else:
            for part in parts:
                yield from self.visit(part, excepts != (kind == "negation"))

    def _junction(self, parts: Sequence[Node], needs_all: bool, excepts: bool) -> Iterator[Finding]:
        neutral = [self._being(part, needs_all) for part in parts]
        self._assume(neutral)
        # From the end, and each needless part is dropped: of two equal ones, the first stays.
        for term in neutral[::-1]:
            self._assume([term], False)
            kind, inner = _shape(term.node)
            if self._context.possible([~term.formula], term.node.span):
                yield from self.visit(term.node, excepts)
                self._assume([term])
                continue
            if needs_all and kind == "negation" and not excepts:
                code, message = "dead-exception", f"the exception {_quote(inner[0])} never applies"
            elif needs_all:
                code, message = "needless-condition", f"{_quote(term.node)} adds no condition"
            elif excepts:
                code, message = "dead-exception", f"the exception {_quote(term.node)} adds no case"
            else:
                code, message = "consumed-rule", f"{_quote(term.node)} adds no case"
            yield self._report(code, message, term.node, ~term.formula)
        self._forget(neutral)

    def _ladder(self, parts: Sequence[Node], excepts: bool) -> Iterator[Finding]:
        passed: list[_Condition] = []
        for value, condition in zip(parts[:-1:2], parts[1::2], strict=True):
            taken = self._being(condition, True)
            if not self._context.possible([taken.formula], condition.span):
                message = f"the branch for {_quote(condition)} is never taken"
                yield self._report("consumed-rule", message, condition, taken.formula)
                continue
            if not self._context.possible([~taken.formula], condition.span):
                message = f"no branch after the one for {_quote(condition)} is ever taken"
                yield self._report("consumed-rule", message, condition, ~taken.formula)
                break
            yield from self.visit(condition, False)
            self._assume([taken])
            yield from self.visit(value, excepts)
            self._forget([taken])
            passed.append(_Condition(condition, ~taken.formula))
            self._assume(passed[-1:])
        else:
            yield from self.visit(parts[-1], excepts)
        self._forget(passed)

    def _assume(self, conditions: list[_Condition], holds: bool = True) -> None:
        premises = self._context.premises
        for each in conditions:
            if self._given.get(each, False) != holds:
                (premises.add if holds else premises.remove)(each.formula)
            self._given[each] = holds

    def _forget(self, conditions: list[_Condition]) -> None:
        self._assume(conditions, False)
        for each in conditions:
            del self._given[each]

    def _assumed(self) -> list[_Condition]:
        return [each for each, holds in self._given.items() if holds]

    def _being(self, node: Node, value: bool) -> _Condition:
        meaning = self._context.resolver.meaning_of(node)
        assert isinstance(meaning, Formula)  # or the definition would not have loaded
        formula = meaning.replace(self._context.abridged)
        return _Condition(node, formula if value else ~formula)

    def _report(self, code: str, message: str, node: Node, formula: Formula) -> Finding:
        nodes = {each.formula: each.node for each in self._assumed()}
        causes = [nodes[f] for f in self._context.culprits([formula, *nodes]) if f in nodes]
        quoted = listed((each.span.words for each in causes), _MOST_QUOTED)
        cause = f"it is settled by {quoted}" if causes else "it has only one possible value"
        hint = f"{cause}; remove it, or mend the rule"
        lines = [each.span for each in causes]
        message = f"{message} in `{self._name}`"
        return finding(code, node.span, message, hint, name=self._name, lines=lines)


def _shape(node: Node) -> tuple[str, Sequence[Node]]:
    """Its kind and parts, the same whether it is written with operators or with z3py's calls."""
    if node.kind != "call":
        return node.kind, node.children
    name, arguments = called(node)
    if name == "If":
        return "conditional", (arguments[1], arguments[0], arguments[2])
    return {"And": "conjunction", "Or": "disjunction", "Not": "negation"}.get(name, name), arguments


def _quote(node: Node) -> str:
    return f"`{node.span.words}`"
