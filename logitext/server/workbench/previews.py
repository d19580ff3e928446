"""What the page shows of a text as it is typed: what is wrong with it, and how it reads."""

from typing import Literal, Self

from pydantic import BaseModel

from logitext.analysis.flags import Flags
from logitext.analysis.lint import lint
from logitext.classifying.verdict import Verdict
from logitext.errors import InputError
from logitext.language.diagnostics import MOST_SHOWN, Diagnostic, Severity, Source
from logitext.language.document import Value
from logitext.language.tokens import runs
from logitext.models.store import digest
from logitext.server.formats import Outcome
from logitext.server.policies import Policy, PolicyVersion
from logitext.server.workbench.reading import Tree, doubts_in, reading


class EditorDiagnostic(BaseModel):
    severity: Severity
    message: str
    hint: str = ""
    place: str = ""
    span: tuple[int, int] | None = None
    """In the units of a JavaScript string. There is none for a remark about a used file."""

    @classmethod
    def of(cls, diagnostic: Diagnostic) -> Self:
        span = diagnostic.span
        remark = cls(severity=diagnostic.severity, message=diagnostic.message, hint=diagnostic.hint)
        if span.source.path:
            remark.place = f"{span.source.path.name}, line {span.line}"
        else:
            start = _units(span.source.text[: span.start])
            remark.place, remark.span = f"line {span.line}", (start, start + _units(span.text))
        return remark


class Basis(BaseModel):
    """What a result was made from. It is out of date once any of this has changed."""

    policy: str
    """The start of the hash that audit records give, which covers the used files too."""
    tuning: str | None
    judge: str

    @classmethod
    def of(cls, version: PolicyVersion, policy: Policy) -> Self:
        tuning = version.tuning
        fitted = tuning.thresholds, tuning.learnt and tuning.learnt.heads
        return cls(
            policy=version.doc.digest[:8],
            tuning=digest(repr(fitted))[:8] if any(fitted) else None,
            judge=tuning.judge_within(policy.model).name,
        )


class Layout(BaseModel):
    basis: Basis
    tree: list[Tree]
    texts: tuple[str, ...]
    inputs: dict[str, Literal["bool", "number"] | tuple[str, ...]]
    defaults: dict[str, Value]
    clauses: dict[str, str]
    outputs: dict[str, tuple[Value, ...]]
    flagged: Flags

    @classmethod
    def of(cls, version: PolicyVersion, policy: Policy) -> Self:
        doc = version.doc
        return cls(
            basis=Basis.of(version, policy),
            tree=reading(doc),
            texts=doc.texts,
            defaults=dict(doc.defaults),
            inputs={
                n: doc.choices.get(n) or ("number" if n in doc.sums else "bool") for n in doc.inputs
            },
            clauses={name: doc.words_of(name) for name in doc.observed},
            outputs={name: doc.options(name) for name in doc.outputs},
            flagged=version.flags,
        )


class Preview(BaseModel):
    remarks: list[EditorDiagnostic]
    colours: list[tuple[int, str]]
    """The whole text as runs: the length of each, in the same units, and its role."""
    layout: Layout | None = None
    """`null` if the text could not be served."""


def preview(policy: Policy, text: str) -> Preview:
    findings = lint(text=text, name=policy.path.name, folder=policy.path.parent)
    errors_first = sorted(findings, key=lambda finding: finding.severity != "error")
    remarks = list(map(EditorDiagnostic.of, errors_first[:MOST_SHOWN]))
    for about, message, _ in doubts_in(text)[:MOST_SHOWN]:
        span = about and (_units(text[: about[0]]), _units(text[: about[1]]))
        remarks.append(EditorDiagnostic(severity="note", message=message, place="Check", span=span))
    colours = [(_units(words), role) for words, role in runs(Source("", text))]
    try:
        return Preview(
            remarks=remarks, colours=colours, layout=Layout.of(policy.draft(text), policy)
        )
    except InputError as error:
        if all(remark.severity != "error" for remark in remarks):  # only a server objects to it
            remarks.insert(0, EditorDiagnostic(severity="error", message=str(error)))
        return Preview(remarks=remarks, colours=colours)


def verdict_record(verdict: Verdict) -> dict[str, object]:
    """A variable that no output needed has no value."""
    names = (name for name in (*verdict.doc.variables, *verdict.atoms) if name in verdict)
    return {
        "outputs": {output: Outcome.of(verdict, output) for output in verdict},
        "values": {name: verdict[name] for name in names},
        "probabilities": dict(verdict.probabilities),
        "unknown": dict(verdict.unknown),
        "repaired": list(verdict.repaired),
    }


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
