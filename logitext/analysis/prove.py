"""Prove or refute a goal about a policy, and say so in the author's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Unpack

from logitext.analysis.prove_english import reads_as_english, translate
from logitext.classifying.explanation import show, show_present
from logitext.classifying.run import Options, Run
from logitext.classifying.values import check_given
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.diagnostics import Span
from logitext.language.document import Document, Goal
from logitext.language.formulas import Scalar
from logitext.language.resolver import read_goal
from logitext.logic.arithmetic import Undecided
from logitext.logic.proofs import Refutation, grounds, refute
from logitext.models.budget import Usage
from logitext.models.interface import Unknown
from logitext.solver.check import Query, write_one
from logitext.solver.result import Result


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Proof:
    """The answer about `formula`. It is true only when `status` is "proved"."""

    doc: Document
    status: Literal["proved", "refuted", "undetermined"]
    formula: str | None
    """What was decided; `None` if the model could not put the requirement as a formula."""
    requirement: str | None = None
    """The English that a model made the formula from. The status is never about this."""
    lines: tuple[Span, ...] = ()
    """What a proof rests on."""
    counterexample: tuple[Mapping[str, Scalar], ...] = ()
    """For each message of a shortest conversation that breaks it, the values that matter."""
    messages: tuple[Result, ...] = ()
    """If asked for, what `check` made of each of those."""
    cause: str = ""
    """Why it is undetermined."""
    usage: Usage = field(default_factory=Usage)

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        return f"<Proof {self.status}: {self.formula or self.requirement}>"

    def __str__(self) -> str:
        lines = [f"{self.status}: {self.formula or self.requirement}"]
        if self.requirement and self.formula:
            lines += [
                f'  a model wrote this formula for "{self.requirement}"',
                "  the answer is about the formula alone: check that it says what you meant",
            ]
        if self.status == "proved":
            lines.append("  from" if self.lines else "  whatever the policy says")
            lines += [f"    {s.source.name}:{s.line}: {s.words}" for s in self.lines]
        elif self.status == "refuted":
            lines += self._refutation()
        else:
            lines.append(f"  {self.cause}")
        return "\n".join(lines)

    def as_dict(self) -> dict[str, object]:
        return {
            "status": self.status,
            "formula": self.formula,
            "requirement": self.requirement,
            "lines": [{"file": s.source.name, "line": s.line, "text": s.text} for s in self.lines],
            "counterexample": [dict(values) for values in self.counterexample],
            "messages": [
                {"status": m.status, "texts": dict(m.texts), "cause": None if m else m.why}
                for m in self.messages
            ],
            "cause": self.cause or None,
        }

    def _refutation(self) -> list[str]:
        steps = self.counterexample
        if not steps:
            return ["  by a search of all conversations; no single one shows it"]
        if len(steps) == 1:
            message = "first message" if self.doc.memories else "message"
            heading = f"  by a {message} with" if steps[0] else f"  by any {message}"
            return [heading, *self._rows(steps[0]), *self._written(0, "  ")]
        lines = ["  by this conversation, in which whatever is not shown is false"]
        for place, values in enumerate(steps):
            lines += [f"    {place + 1}. {show_present(values)}", *self._written(place, "       ")]
        return lines

    def _rows(self, values: Mapping[str, Scalar]) -> list[str]:
        width, doc = max(map(len, values), default=0), self.doc
        shown = {name: show(value) for name, value in values.items()}
        room = max(map(len, ["false", *shown.values()]))
        words = {name: "(input)" if name in doc.inputs else doc.words_of(name) for name in values}
        return [f"    {n:{width}}  {shown[n]:{room}}  {words[n]}".rstrip() for n in values]

    def _written(self, place: int, indent: str) -> list[str]:
        if not self.messages:
            return []
        if not (result := self.messages[place]):
            return [f"{indent}no message was written: {result.why}"]
        return [f"{indent}{name}: {' '.join(text.split())}" for name, text in result.texts.items()]


async def aprove(
    doc: Document,
    goal: str,
    *,
    english: bool | None = None,
    write: bool = False,
    **options: Unpack[Options],
) -> Proof:
    """Prove that a goal holds of every message or conversation, or find one that breaks it.

    A goal in English (guessed, unless `english` says) is put as a formula by the writer, and the
    answer is about that formula. With `write`, a counterexample comes with real messages.
    """
    check_given(doc, None)
    if not isinstance(goal, str) or not goal.strip():
        raise InputError(f"a goal is a formula or a sentence, not {goal!r}")
    is_english = reads_as_english(goal) if english is None else english
    requirement = " ".join(goal.split()) if is_english else None
    async with Run(options) as run:
        claim = await translate(doc, requirement, run) if requirement else read_goal(doc, goal)
        if isinstance(claim, Unknown):
            proof = Proof(doc, "undetermined", None, cause=claim.cause)
        else:
            proof = await _decide(doc, claim, run if write else None)
    return replace(proof, requirement=requirement, usage=run.usage)


prove = blocking(aprove)


async def _decide(doc: Document, goal: Goal, writing: Run | None) -> Proof:
    words = goal.span.words
    try:
        refutation = refute(doc, goal)
    except Undecided as cause:
        return Proof(doc, "undetermined", words, cause=str(cause))
    if refutation is None:
        return Proof(doc, "proved", words, lines=grounds(doc, goal))
    messages = await _write(doc, refutation, writing) if writing and doc.texts else ()
    return Proof(doc, "refuted", words, counterexample=refutation.needed, messages=messages)


async def _write(doc: Document, refutation: Refutation, run: Run) -> tuple[Result, ...]:
    alone, results = doc.for_one_message(), []
    for values, needed in zip(refutation.conversation, refutation.needed, strict=True):
        given = {bit: values[bit] for bit in doc.bits} | needed
        results.append(await write_one(Query(alone, given), run))
    return tuple(results)
