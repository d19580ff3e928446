"""Faults in a policy's logic: constant rules, needless terms, idle clauses and broken goals.

A term has a say only under some conditions: in `a or b`, `b` has one where `a` is false. If it
cannot then take the value that would make a difference, it is needless.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, get_args

from logitext.analysis.flags import hidden_outputs, how_to_list, why_hidden
from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.classifying.explanation import show_present, show_values
from logitext.language.diagnostics import Span, listed
from logitext.language.document import Document, Goal, option_name
from logitext.language.expressions import called
from logitext.language.formulas import TRUE, Formula, Scalar, all_of, any_of, variable
from logitext.language.outline import Equation
from logitext.language.syntax import Node
from logitext.language.temporal import Past
from logitext.logic.arithmetic import Undecided
from logitext.logic.conversations import sources
from logitext.logic.proofs import grounds, refute
from logitext.logic.sat import Solver
from logitext.logic.sensitivity import depends_on

_MOST_QUOTED = 4


def constants(context: LintContext) -> Iterator[Finding]:
    doc = context.doc
    for name, definition in context.definitions.items():
        is_rule = isinstance(definition, Equation) and context.resolver.reads[name]
        # A definition such as `strict = False` is a switch, and is meant to be constant.
        if name in doc.sums or not (is_rule or name in doc.outputs):
            continue
        for value in doc.options(name):
            if context.can_be(name, value):
                continue
            lines = grounds(doc, Goal(~doc.claim(name, value), definition.span, {}, {}))
            numbers = ", ".join(dict.fromkeys(str(s.line) for s in lines if s.source == doc.source))
            hint = f"it follows from line{'s' * (',' in numbers)} {numbers}"
            if isinstance(value, str):
                message = f"`{option_name(name, value)}` is never true"
            else:
                message = f"`{name}` is {'never' if value else 'always'} true"
            yield finding(
                "always-true" if value is False else "never-true",
                definition.span,
                message + " in any conversation" * bool(doc.memories),
                hint if numbers else "it follows from the files that are used",
                name=name,
                lines=lines,
            )


def strays(context: LintContext) -> Iterator[Finding]:
    for name in _strays(context):
        if name not in context.maybe_read:
            message = f"no rule reads `{name}`, so it is an output of its own"
            hint = "use it in a rule, or list the outputs in the header if that is meant"
            yield finding("stray-clause", context.definitions[name].span, message, hint, name=name)


def hidden(context: LintContext) -> Iterator[Finding]:
    """Yield one note for all the hidden outputs, as one line in the header mends them all."""
    doc = context.doc
    if names := [name for name in hidden_outputs(doc) if name not in context.maybe_read]:
        span, hint = context.definitions[names[0]].span, how_to_list(doc, doc.outputs)
        yield finding("hidden-output", span, why_hidden(names), hint, name=names[0])


def _strays(context: LintContext) -> list[str]:
    """Return the clauses that are outputs beside rules, if the header lists no outputs."""
    if context.doc.lists_outputs:
        return []
    outputs = context.doc.outputs
    clauses = [name for name in outputs if not isinstance(context.definitions[name], Equation)]
    return clauses if len(clauses) < len(outputs) else []


def overlaps(context: LintContext) -> Iterator[Finding]:
    """Yield a note for each output that overlaps an earlier one. Pairs would be too many."""
    doc = context.doc
    rules = {
        name: doc.formula(name)
        for name in doc.outputs
        if name not in doc.choices and isinstance(context.definitions.get(name), Equation)
    }
    names = list(rules)
    for place, name in enumerate(names[1:], 1):
        span, own = context.definitions[name].span, rules[name]
        if not context.possible([own, any_of(rules[n] for n in names[:place])], span):
            continue
        other = next((n for n in names[:place] if context.possible([own, rules[n]], span)), None)
        if other is None:
            continue
        if shown := context.attempt(partial(_witness, context, own & rules[other], span), span):
            if not context.possible([own, ~rules[other]], span):
                message = f"`{other}` holds whenever `{name}` does"
            elif not context.possible([~own, rules[other]], span):
                message = f"`{name}` holds whenever `{other}` does"
            else:
                message = f"`{name}` and `{other}` can hold together"
            hint = f"both hold for {_in_words(shown)}; if only one should, make them a choice"
            lines = [context.definitions[other].span]
            yield finding("overlap", span, message, hint, name=name, lines=lines, witness=shown)


def _witness(context: LintContext, formula: Formula, span: Span) -> Sequence[Mapping[str, Scalar]]:
    """Return the values that matter in a shortest conversation that ends with the formula true."""
    shown = refute(context.doc, Goal(~formula, span, {}, {}))
    return shown.needed if shown else ()


def _in_words(steps: Sequence[Mapping[str, Scalar]]) -> str:
    if len(steps) == 1:
        return f"a message with {show_values(steps[0])}" if steps[0] else "any message"
    numbered = (f"({number}) {show_present(values)}" for number, values in enumerate(steps, 1))
    return f"the conversation {' '.join(numbered)}"


def unproved(doc: Document) -> Iterator[Finding]:
    """Yield a finding for each `assert` line that is not proved."""
    for goal in doc.goals:
        try:
            refutation = refute(doc, goal)
        except Undecided as cause:
            yield finding("undetermined", goal.span, "this goal is undetermined", str(cause))
            continue
        if refutation:
            steps = refutation.needed
            hint = f"it fails for {_in_words(steps)}" if steps else "no one conversation shows it"
            yield finding("goal-refuted", goal.span, "this goal does not hold", hint, witness=steps)


class _Condition(NamedTuple):
    node: Node
    formula: Formula
    """That the node is true, or that it is false."""


def needless_terms(context: LintContext) -> Iterator[Finding]:
    doc = context.doc
    for name, definition in context.definitions.items():
        # In a rule that is constant every part is needless, and that is reported once.
        values = () if name in doc.sums or name in doc.choices else (True, False)
        if isinstance(definition, Equation) and all(context.can_be(name, v) for v in values):
            yield from _TermVisitor(context, name).visit(
                definition.statement.children[1], [], False
            )


class _TermVisitor:
    """Visits each part of a rule with the conditions, `given`, under which that part has a say."""

    def __init__(self, context: LintContext, name: str) -> None:
        self._context = context
        self._name = name

    def visit(self, node: Node, given: list[_Condition], excepts: bool) -> Iterator[Finding]:
        """Yield the findings within the node. `excepts` is whether it is under a `not`."""
        kind, parts = _shape(node)
        if kind in ("conjunction", "disjunction"):
            yield from self._junction(parts, given, kind == "conjunction", excepts)
        elif kind == "conditional":
            yield from self._ladder(parts, given, excepts)
        elif kind in (*get_args(Past), "unsure"):
            for part in parts:  # What is remembered or doubted has a say whatever holds now.
                yield from self.visit(part, [], False)
        else:
            for part in parts:
                yield from self.visit(part, given, excepts != (kind == "negation"))

    def _junction(
        self, parts: Sequence[Node], given: list[_Condition], needs_all: bool, excepts: bool
    ) -> Iterator[Finding]:
        neutral = [self._being(part, needs_all) for part in parts]
        # From the end, and each needless part is dropped: of two equal ones, the first stays.
        for place, term in reversed(list(enumerate(neutral))):
            others = [*given, *neutral[:place], *neutral[place + 1 :]]
            if self._is_possible(term.node, ~term.formula, others):
                yield from self.visit(term.node, others, excepts)
                continue
            del neutral[place]
            kind, inner = _shape(term.node)
            if needs_all and kind == "negation" and not excepts:
                code, message = "dead-exception", f"the exception {_quote(inner[0])} never applies"
            elif needs_all:
                code, message = "needless-condition", f"{_quote(term.node)} adds no condition"
            elif excepts:
                code, message = "dead-exception", f"the exception {_quote(term.node)} adds no case"
            else:
                code, message = "consumed-rule", f"{_quote(term.node)} adds no case"
            yield self._report(code, message, _Condition(term.node, ~term.formula), others)

    def _ladder(
        self, parts: Sequence[Node], given: list[_Condition], excepts: bool
    ) -> Iterator[Finding]:
        for value, condition in zip(parts[:-1:2], parts[1::2], strict=True):
            taken, passed = self._being(condition, True), self._being(condition, False)
            if not self._is_possible(*taken, given):
                message = f"the branch for {_quote(condition)} is never taken"
                yield self._report("consumed-rule", message, taken, given)
                continue
            if not self._is_possible(*passed, given):
                message = f"no branch after the one for {_quote(condition)} is ever taken"
                yield self._report("consumed-rule", message, passed, given)
                return
            yield from self.visit(condition, given, False)
            yield from self.visit(value, [*given, taken], excepts)
            given = [*given, passed]
        yield from self.visit(parts[-1], given, excepts)

    def _is_possible(self, node: Node, formula: Formula, given: list[_Condition]) -> bool:
        return self._context.possible([formula, *(each.formula for each in given)], node.span)

    def _being(self, node: Node, value: bool) -> _Condition:
        meaning = self._context.resolver.meaning_of(node)
        assert isinstance(meaning, Formula)  # or the definition would not have loaded
        formula = self._context.doc.expand(meaning)
        return _Condition(node, formula if value else ~formula)

    def _report(
        self, code: str, message: str, impossible: _Condition, given: list[_Condition]
    ) -> Finding:
        nodes = {each.formula: each.node for each in given}
        # Where only the rules over time make it impossible, every condition is named.
        blamed = Solver(self._context.constraints).blame([impossible.formula, *nodes]) or nodes
        lines = [nodes[formula].span for formula in blamed if formula in nodes]
        quoted = listed((span.words for span in lines), _MOST_QUOTED)
        cause = f"it is settled by {quoted}" if lines else "it has only one possible value"
        hint, message = f"{cause}; remove it, or mend the rule", f"{message} in `{self._name}`"
        return finding(code, impossible.node.span, message, hint, name=self._name, lines=lines)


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


def idle_clauses(context: LintContext) -> Iterator[Finding]:
    useful = _useful(context)
    for name, leaf in context.doc.leaves.items():
        if name in context.definitions and name not in useful:
            message = f"`{name}` can never affect an output"
            hint = "the outputs are the same whatever it is: mend the rules, or remove the clause"
            yield finding("idle-clause", leaf.span, message, hint, name=name)


def _useful(context: LintContext) -> set[str]:
    """Return the atoms that can change an output, or a `where` Boolean of such an atom.

    Those that a constraint links to one count too, as they can overrule its judgement.
    """
    doc = context.doc
    useful: set[str] = set()
    for name in context.maybe_read & doc.sums.keys():
        useful.update(term.quantity.name for term in doc.sums[name].terms if term.quantity)
        useful.update(atom for when in doc.sums[name].conditions for atom in doc.expand(when).names)
    watched: set[str] = set()
    fresh = {*doc.outputs, *context.maybe_read.difference(doc.sums)}
    while fresh:
        watched |= fresh
        for name in sorted(fresh):
            for value in doc.choices.get(name, [True]):
                useful |= _deciders(context, doc.formula(name, value), useful)
        useful.update([doc.doubts[name].leaf for name in useful & doc.doubts.keys()])
        useful.update(context.constraints_on(useful).names)
        leaves = (doc.leaves[name] for name in useful & doc.leaves.keys())
        fresh = {boolean for leaf in leaves for _, boolean in leaf.conditions} - watched
    return useful


def _deciders(context: LintContext, formula: Formula, known: set[str]) -> set[str]:
    """The atoms, beyond those known, that can change the formula when all else stays the same."""
    updates = context.updates
    read = sources([formula], updates)
    atoms = [name for name in read if name not in known and name not in updates]
    if not updates.keys().isdisjoint(read):
        at_once = _deciders(context, formula.given(dict.fromkeys(updates, False)), known)
        return at_once | {
            name for name in atoms if name not in at_once and _ever_decides(context, formula, name)
        }
    return {name for name in atoms if depends_on(formula, name)}


def _ever_decides(context: LintContext, formula: Formula, atom: str) -> bool:
    """Return whether two conversations that differ only in this atom can differ in it."""
    updates = context.updates
    bits = [name for name in sources([formula], updates) if name in updates]
    touched = [bit for bit in bits if atom in sources([updates[bit]], updates)]
    twins = {name: f"{name}'" for name in (atom, *touched)}
    both = updates | {twins[bit]: updates[bit].renamed(twins) for bit in touched}
    # The first part is always true. It has each twin laid out beside its original.
    layout = all_of(any_of([v := variable(bit), variable(twins[bit]), ~v]) for bit in touched)
    parting = layout & (formula ^ formula.renamed(twins))
    project, spans = context.resolver.project, context.resolver.observations.spans
    about = spans.get(atom) or (project.definitions.get(atom) or project.declarations[atom]).span
    return context.reachable(parting, both, TRUE, about)
