"""Say which values and lines of a document cannot hold together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from logitext.language.diagnostics import Span
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE, Formula, Scalar, all_of, variable
from logitext.logic.cases import can_hold
from logitext.logic.sat import Solver


@dataclass(frozen=True, slots=True)
class Conflict:
    """A proof that there is no solution. Without any one of its parts, the rest could hold."""

    given: Mapping[str, Value]
    judged: Mapping[str, Scalar]
    lines: tuple[Span, ...]

    def __str__(self) -> str:
        parts = [f"{name}={value} (given)" for name, value in self.given.items()]
        parts += [f"{name}={value} (judged)" for name, value in self.judged.items()]
        parts += [span.cited for span in self.lines]
        return f"{'these cannot all' if len(parts) > 1 else 'this cannot'} hold: {'; '.join(parts)}"


def find_conflict(
    doc: Document, given: Mapping[str, Value], judged: Mapping[str, Scalar]
) -> Conflict | None:
    demands = {name: doc.claim(name, value) for name, value in given.items()}
    findings = {name: doc.claim(name, value) for name, value in judged.items()}
    stated = [*demands.values(), *(rule.formula for rule in doc.constraints)]
    if can_hold(doc.expand(all_of(stated)).given(judged)):
        return None

    lines = statements(doc)
    core = set(Solver(TRUE).blame([*demands.values(), *findings.values(), *lines]))
    spans = {span for formula, span in lines.items() if formula in core}
    return Conflict(
        given={name: given[name] for name in given if demands[name] in core},
        judged={name: judged[name] for name in judged if findings[name] in core},
        lines=tuple(sorted(spans, key=lambda span: span.place)),
    )


def statements(doc: Document) -> dict[Formula, Span]:
    """Return what each constraint and definition says, in the author's own names, and where."""
    said: dict[Span, list[Formula]] = {rule.span: [rule.formula] for rule in doc.constraints}
    for name, rule in doc.definitions.items():
        said.setdefault(rule.span, []).append(~(variable(name) ^ rule.formula))
    return {all_of(parts): span for span, parts in said.items()}


def short_conflict(formulas: Sequence[Formula]) -> list[Formula]:
    """Return few of these that cannot hold together, none of them spare; none if they all can."""
    solver = Solver(TRUE)
    return min(solver.blame(formulas), solver.blame(formulas[::-1]), key=len)
