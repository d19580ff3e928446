"""Say which values and lines of a document cannot hold together."""

from collections.abc import Mapping
from dataclasses import dataclass

from logitext.language.diagnostics import Span
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE, Scalar, all_of, variable
from logitext.logic.sat import Solver, satisfiable


@dataclass(frozen=True, slots=True)
class Conflict:
    """A proof that there is no solution. Without any one of its parts, the rest could hold."""

    given: Mapping[str, Value]
    judged: Mapping[str, Scalar]
    lines: tuple[Span, ...]

    def __str__(self) -> str:
        parts = [f"{name}={value} (given)" for name, value in self.given.items()]
        parts += [f"{name}={value} (judged)" for name, value in self.judged.items()]
        parts += [
            f"`{' '.join(span.text.split())}` ({span.source.name}, line {span.line})"
            for span in self.lines
        ]
        return f"{'these cannot all' if len(parts) > 1 else 'this cannot'} hold: {'; '.join(parts)}"


def find_conflict(
    doc: Document, given: Mapping[str, Value], judged: Mapping[str, Scalar]
) -> Conflict | None:
    demands = {name: doc.claim(name, value) for name, value in given.items()}
    findings = {name: doc.claim(name, value) for name, value in judged.items()}
    stated = [*demands.values(), *(rule.formula for rule in doc.constraints)]
    if satisfiable(doc.expand(all_of(stated)).given(judged)):
        return None

    lines = {rule.formula: rule.span for rule in doc.constraints}
    lines |= {~(variable(n) ^ rule.formula): rule.span for n, rule in doc.definitions.items()}
    core = set(Solver(TRUE).blame([*demands.values(), *findings.values(), *lines]))
    spans = {span for formula, span in lines.items() if formula in core}
    return Conflict(
        given={name: given[name] for name in given if demands[name] in core},
        judged={name: judged[name] for name in judged if findings[name] in core},
        lines=tuple(sorted(spans, key=lambda span: span.place)),
    )
