"""Rules that always or never fire, outputs that overlap or are accidental, and broken goals."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, finding
from logitext.analysis.outputs import hidden_outputs, how_to_list, why_hidden
from logitext.analysis.prove import describe
from logitext.language.diagnostics import Span
from logitext.language.document import Document, Goal, option_name
from logitext.language.formulas import Formula, Scalar, any_of
from logitext.language.outline import Equation
from logitext.logic.arithmetic import Undecided
from logitext.logic.proofs import grounds, refute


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
    """One note, as one line in the header answers for them all."""
    doc = context.doc
    if names := [name for name in hidden_outputs(doc) if name not in context.maybe_read]:
        span, hint = context.definitions[names[0]].span, how_to_list(doc, doc.outputs)
        yield finding("hidden-output", span, why_hidden(names), hint, name=names[0])


def _strays(context: LintContext) -> list[str]:
    """Where nothing is listed as an output and some outputs are rules, those that are not."""
    if context.doc.lists_outputs:
        return []
    outputs = context.doc.outputs
    clauses = [name for name in outputs if not isinstance(context.definitions[name], Equation)]
    return clauses if len(clauses) < len(outputs) else []


def overlaps(context: LintContext) -> Iterator[Finding]:
    """One note an output, for the first before it that it overlaps: pairs would be too many."""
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
            hint = f"both hold for {describe(shown)}; if only one should, make them a choice"
            lines = [context.definitions[other].span]
            yield finding("overlap", span, message, hint, name=name, lines=lines, witness=shown)


def _witness(context: LintContext, formula: Formula, span: Span) -> Sequence[Mapping[str, Scalar]]:
    """The values that matter in a shortest conversation that ends with the formula true."""
    shown = refute(context.doc, Goal(~formula, span, {}, {}))
    return shown.needed if shown else ()


def unproved(doc: Document) -> Iterator[Finding]:
    """A finding for each `assert` line that is not proved."""
    for goal in doc.goals:
        try:
            refutation = refute(doc, goal)
        except Undecided as cause:
            yield finding("undetermined", goal.span, "this goal is undetermined", str(cause))
            continue
        if refutation:
            steps = refutation.needed
            hint = f"it fails for {describe(steps)}" if steps else "no single conversation shows it"
            yield finding("goal-refuted", goal.span, "this goal does not hold", hint, witness=steps)
