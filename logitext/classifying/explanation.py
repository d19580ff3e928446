"""Put a verdict into words for a person: what decided it, and what would change it."""

from collections.abc import Mapping
from decimal import Decimal
from textwrap import shorten

from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.language.formulas import Scalar

_CLAUSE_WIDTH = 160
_MOST_UNMET_NAMED = 2


def show(value: Value | None) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "unknown" if value is None else value if isinstance(value, str) else str(value).lower()


def show_present(values: Mapping[str, Scalar]) -> str:
    """Return the values that are not false, as `show_values` gives them."""
    return show_values({n: value for n, value in values.items() if value is not False}) or "nothing"


def show_values(values: Mapping[str, Value]) -> str:
    """Return them as in `threat, not quoted, amount=20`."""
    return ", ".join(
        name if value is True else f"not {name}" if value is False else f"{name}={show(value)}"
        for name, value in values.items()
    )


def show_reason(verdict: Verdict, name: str) -> str:
    """Return the reason on one line. Many provisions that do not hold are only counted."""
    reason, counts = verdict.reason(name), []
    unmet = {
        each: leaf.provision
        for each, leaf in verdict.doc.leaves.items()
        if leaf.provision and reason.get(each) is False
    }
    for kind, is_exception in (("items", False), ("exceptions", True)):
        names = {each for each in unmet if unmet[each].is_exception == is_exception}
        if len(names) > _MOST_UNMET_NAMED:
            reason = {each: value for each, value in reason.items() if each not in names}
            counts.append(f"none of {len(names)} {kind}")
    return ", ".join(filter(None, [show_values(reason), *counts])) or "the logic alone"


def explain(verdict: Verdict, name: str | None = None) -> str:
    """Return an explanation of one variable, or else of every output."""
    return "\n\n".join(_explain(verdict, each) for each in (verdict if name is None else [name]))


def _explain(verdict: Verdict, name: str) -> str:
    if verdict[name] is None:
        return f"{name}: unknown, because {verdict.cause(name)}"
    confidence = verdict.shown_confidence(name)
    sure = "the judge gave no confidence" if confidence is None else f"confidence {confidence:.2f}"
    lines = [f"{name}: {show(verdict[name])} ({sure})"]
    if reason := verdict.reason(name):
        lines.append("  because")
        evidence = verdict.findings.evidence or {}
        for clause, row in zip(reason, _rows(verdict, reason), strict=True):
            lines += [
                row,
                *(f'      "{" ".join(p.words.split())}"' for p in evidence.get(clause, ())),
            ]
    else:
        lines.append("  by the logic alone")
    if history := verdict.history(name):
        lines.append(f"  going back to {history}")
    if repaired := verdict.repaired:
        lines += ["  changed to satisfy a constraint", *_rows(verdict, repaired)]
    if flip := verdict.flip(name):
        lines += ["  it would change with", *_rows(verdict, flip)]
    return "\n".join(lines)


def _rows(verdict: Verdict, values: Mapping[str, Scalar]) -> list[str]:
    width, room = max(map(len, values)), max(len(show(v)) for v in (False, *values.values()))
    rows, found, doc = [], verdict.findings, verdict.doc
    for name, value in values.items():
        if name in found.probabilities:
            source = "judged" if (p := found.probability(name)) is None else f"p={p:.2f}"
        elif name in verdict.atoms:
            known = "exact" if name in doc.tests else "judged" if name in doc.doubts else "given"
            source = "unknown" if verdict.atoms[name] is None else known
        else:
            source = "unasked" if name in doc.observed else ""
        clause = shorten(doc.words_of(name), _CLAUSE_WIDTH, placeholder=" …")
        rows.append(f"    {name:{width}}  {show(value):{room}}  {source:7}  {clause}".rstrip())
    return rows
