"""Find what is wrong with a policy. A mistake hides no finding elsewhere."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

from logitext.analysis.lint import rules, wording
from logitext.analysis.lint.context import LintContext
from logitext.analysis.lint.findings import Finding, LintReport, finding, with_silencing
from logitext.classifying.run import Options, Run
from logitext.errors import InputError
from logitext.language.diagnostics import Span
from logitext.language.document import Document
from logitext.language.loading import resolve_again, resolve_file, resolve_text
from logitext.language.resolver import Resolver
from logitext.logic.conflicts import short_conflict

_CHECKS = (
    wording.duplicates,
    wording.absent_phrases,
    wording.lists,
    wording.hard_clauses,
    rules.constants,
    rules.strays,
    rules.hidden,
    rules.overlaps,
    rules.idle_clauses,
    rules.needless_terms,
)


def lint(
    policy: Document | str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    name: str = "<policy>",
    folder: str | os.PathLike[str] | None = None,
    flag: str | Iterable[str] = (),
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> LintReport:
    """Return the mistakes, dead rules and broken goals of a document or a file.

    No model is asked unless one is named as `model`. The policy is then tried on harmless messages,
    with `given` as its inputs; `flag` says which values flag, as in "action=remove".

    A policy that is in no file is passed as `text`, with `name` and `folder` as for `parse`. Its
    mistakes are findings like any other, and whatever does not depend on one is still checked.
    """
    more = []
    if options.get("model") is not None:
        from logitext.analysis.lint import harmless  # It loads all the code that classifies.

        flag = [flag] if isinstance(flag, str) else flag
        more.append(partial(harmless.false_positives, run=Run(options), flag=flag, given=given))
    elif unused := [*options.keys() - {"model"}, *["flag"] * bool(flag), *["given"] * bool(given)]:
        raise InputError(f"`lint` has no use for `{unused[0]}` without a `model`")
    if policy is None and text is not None:
        return lint_resolved(resolve_text(text, name, folder), *more)
    if text is None and isinstance(policy, Document):
        return lint_resolved(resolve_again(policy.source, policy.used), *more)
    if text is None and isinstance(policy, str | os.PathLike) and "\n" not in str(policy):
        return lint_resolved(resolve_file(policy), *more)
    raise InputError("`lint` takes a document or a path, or else the policy's words as `text=`")


def lint_resolved(
    resolver: Resolver, *more: Callable[[LintContext], Iterable[Finding]]
) -> LintReport:
    doc = resolver.document()
    consistent, contradictions = _without_contradictions(doc)
    context = LintContext(resolver, consistent)
    found = [
        *(Finding(each.span, each.message, each.hint) for each in resolver.diagnostics),
        *context.blocked(),
        *contradictions,
        *(each for check in (*_CHECKS, *more) for each in check(context)),
        *rules.unproved(doc),
        *context.undecided,
    ]
    return with_silencing(dict.fromkeys(found), doc.source)


def _without_contradictions(doc: Document) -> tuple[Document, list[Finding]]:
    """Return the document without its contradictions, and a finding for each of them.

    Anything follows from a contradiction, so the other checks must do without its lines.
    """
    formulas = {rule: doc.expand(rule.formula) for rule in doc.constraints}
    findings = []
    while conflict := short_conflict(list(dict.fromkeys(formulas.values()))):
        spans: list[Span] = sorted(
            (next(r.span for r in formulas if formulas[r] is formula) for formula in conflict),
            key=lambda span: (span.source == doc.source, span.place),
        )
        *others, last = spans
        against = "; ".join(span.cited for span in others)
        message = f"this constraint contradicts {against}" if others else "this can never hold"
        hint = "no message can be given a verdict until a line is changed or removed"
        findings.append(finding("contradiction", last, message, hint, lines=spans))
        formulas = {rule: formula for rule, formula in formulas.items() if formula not in conflict}
    return (replace(doc, constraints=tuple(formulas)) if findings else doc), findings
