"""Say which values and lines of a document cannot hold together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from logitext.language.diagnostics import Span
from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE, Formula, Scalar, all_of, at_least, variable
from logitext.logic.cases import can_hold
from logitext.logic.sat import Solver, satisfiable

# Past this, a conflict with no spare member is good enough.
_MOST_PROPOSALS = 200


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
    """What each constraint and definition says, in the author's own names, and where."""
    said: dict[Span, list[Formula]] = {rule.span: [rule.formula] for rule in doc.constraints}
    for name, rule in doc.definitions.items():
        said.setdefault(rule.span, []).append(~(variable(name) ^ rule.formula))
    return {all_of(parts): span for span, parts in said.items()}


def smallest_conflict(formulas: Sequence[Formula]) -> list[Formula]:
    """The fewest of these that cannot hold together, or none if they all can.

    Any conflict has a member outside each set that can hold. So keep proposing fewer formulas than
    the best conflict has, with one outside each such set met so far, until there is no proposal.
    """
    if satisfiable(all_of(formulas)):
        return []
    solver, proposer = Solver(TRUE), Solver(TRUE)
    best = solver.blame(formulas)
    left_out = {formula: variable(str(number)) for number, formula in enumerate(formulas)}
    for _ in range(_MOST_PROPOSALS):
        fewer = at_least(len(left_out) - len(best) + 1, ((1, out) for out in left_out.values()))
        spared = proposer.prefer([fewer], list(left_out.values()))
        if spared is None:
            break
        proposal = [f for f, is_spared in zip(left_out, spared, strict=True) if not is_spared]
        held = solver.prefer(proposal, formulas)
        if held is None:
            best = proposal
        else:
            outside = (f for f, holds in zip(formulas, held, strict=True) if not holds)
            proposer.require(~all_of(map(left_out.__getitem__, outside)))
    return best
