"""Find the regions of one output, write a message for each, and lay them out for a reader."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from textwrap import shorten, wrap
from typing import Any, TypeVar, Unpack

from logitext.classifying.explanation import show
from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import check_given, unknown_variable
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.diagnostics import Span, listed
from logitext.language.document import Document, Rule, Value, option_name
from logitext.language.formulas import TRUE, Formula
from logitext.language.resolver import read_goal
from logitext.logic.conflicts import find_conflict
from logitext.logic.regions import Cases, Decomposition, Region, total
from logitext.models.budget import Usage
from logitext.solver.check import Query, write_one

LIMIT = 40
# Each level of definitions that is opened costs one more walk.
_MOST_LEVELS = 8
_WIDTH = 100
# Past this, the digits of a count say less than its size. JSON always has them all.
_MOST_SPELT_OUT = 10**15
_V = TypeVar("_V")
# It has a space, so no author's name can clash with it.
_TARGET = "the region"


@dataclass(frozen=True, slots=True)
class Regions(Decomposition[Value]):
    """Disjoint regions that, with the `unlisted` cases, cover every case."""

    output: str
    assume: str | None
    summarised: tuple[str, ...]
    """The definitions that were kept closed so that the regions fit the limit."""
    usage: Usage | None = None
    """`None` unless examples were written."""

    def __iter__(self) -> Iterator[Region[Value]]:
        return iter(self.regions)

    def __len__(self) -> int:
        return len(self.regions)

    @property
    def cases(self) -> int | None:
        return total(self.counts.values())

    def __str__(self) -> str:
        where = f" where {self.assume}" if self.assume else ""
        lines = [f"{self.output}: {amount(self.cases)}{where}"]
        for verdict, cases in self.counts.items():
            lines += ["", f"{self.output} = {show(verdict)}: {amount(cases)}"]
            own = [region for region in self if region.verdict == verdict]
            lines += region_lines(own, self.unlisted.get(verdict, 0))
        lines += legend(self)
        if self.summarised:
            closed = f"Left unexpanded to stay within the limit: {listed(self.summarised)}."
            lines += ["", *wrap(closed, _WIDTH)]
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        return {
            "output": self.output,
            "assume": self.assume,
            "cases": self.cases,
            "verdicts": [
                {"verdict": verdict, "count": cases, "unlisted": self.unlisted.get(verdict, 0)}
                for verdict, cases in self.counts.items()
            ],
            "regions": [{"verdict": region.verdict, **region_record(region)} for region in self],
            "summarised": list(self.summarised),
        }


async def aregions(
    doc: Document,
    output: str | None = None,
    *,
    assume: str | None = None,
    opaque: Iterable[str] = (),
    limit: int = LIMIT,
    examples: bool = False,
    **options: Unpack[Options],
) -> Regions:
    """Cut all cases into disjoint regions, each with its conditions, verdict and exact count.

    Only cases in which `assume` holds count. `opaque` definitions are not expanded, nor are others
    if there would be more than `limit` regions. A model is used only to write `examples`.
    """
    run = Run(options) if examples or options else None
    check_given(doc, None)
    doc.require_timeless("`regions`")
    require_number("limit", limit, least=1)
    output, assuming = _output(doc, output), _assumption(doc, assume)
    cases = Cases(doc, assuming)
    if not cases.allow():
        conflict = find_conflict(doc, {}, {})
        raise InputError(str(conflict or f"the document allows no case in which `{assume}`"))

    verdicts = {value: doc.claim(output, value) for value in doc.options(output)}
    asked = _definitions(doc, opaque)
    closed = _closed_to_fit(cases, verdicts, asked, limit)
    found = cases.decompose(verdicts, closed, limit)
    shown = dict.fromkeys(each.name for region in found.regions for each in region.conditions)
    summarised = tuple(name for name in shown if name in closed and name not in asked)
    report = Regions(found.regions, found.counts, found.unlisted, output, assume, summarised)
    if run is None or not examples:
        return report
    async with run:
        illustrated = await with_examples(found, cases, run, assuming)
    return replace(report, regions=illustrated, usage=run.usage)


regions = blocking(aregions)


def _closed_to_fit(
    cases: Cases, verdicts: Mapping[Value, Formula], asked: set[str], limit: int
) -> set[str]:
    """Return the definitions to keep closed. The rest open level by level while they fit."""
    if cases.fit(verdicts, asked, limit):
        return asked
    rules = cases.doc.definitions
    opened = {name for formula in verdicts.values() for name in formula.names} - asked
    for _ in range(_MOST_LEVELS):
        read = {name for above in opened & rules.keys() for name in rules[above].formula.names}
        deeper = opened | (read & rules.keys()) - asked
        if deeper == opened or not cases.fit(verdicts, rules.keys() - deeper, limit):
            break
        opened = deeper
    return rules.keys() - opened


def _output(doc: Document, name: str | None) -> str:
    if name is None:
        if len(doc.outputs) != 1:
            raise InputError(f"say which output you mean: {listed(doc.outputs) or 'there is none'}")
        return doc.outputs[0]
    if name not in doc.variables:
        raise InputError(unknown_variable(doc, name))
    if name in doc.texts or name in doc.sums:
        raise InputError(f"`{name}` has no regions, as it is neither a Boolean nor a choice")
    return name


def _assumption(doc: Document, text: str | None) -> Formula:
    if text is None:
        return TRUE
    if not isinstance(text, str):
        raise InputError(f"`assume` is an expression such as 'not threat', not {text!r}")
    goal = read_goal(doc, text, name="<assume>")
    if goal.memories or goal.branchings:
        raise InputError("an assumption is about one message, so it cannot look at others")
    return goal.formula


def _definitions(doc: Document, names: Iterable[str]) -> set[str]:
    found = set()
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        if name not in doc.variables:
            raise InputError(unknown_variable(doc, name))
        if name in doc.choices and name not in doc.inputs:
            found |= {option_name(name, option) for option in doc.choices[name]}
        elif name in doc.definitions:
            found.add(name)
        else:
            raise InputError(
                f"`{name}` cannot be opaque: it is not a defined Boolean, list or choice"
            )
    return found


def figure(number: int | None) -> str:
    if number is None:
        return "?"
    return f"{number:,}" if number < _MOST_SPELT_OUT else f"{Decimal(number):.2e}"


def amount(cases: int | None) -> str:
    if cases is None:
        return "too complex to count"
    return f"{figure(cases)} case{'s' * (cases != 1)}"


def quoted(value: object) -> str:
    """Return it on one line, so that a message cannot pass for a line of the report."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value).lower()


def region_lines(regions: Sequence[Region[Any]], unlisted: int | None) -> list[str]:
    rows = [(figure(region.count), _region_text(region)) for region in regions]
    if unlisted != 0:
        rows.append((figure(unlisted), ["in regions past the limit"]))
    width = max((len(cases) for cases, _ in rows), default=0)
    return [
        f"  {'' if at else cases:>{width}}  {line}"
        for cases, text in rows
        for at, line in enumerate(text)
    ]


def legend(regions: Iterable[Region[Any]]) -> list[str]:
    """Return what the conditions' names stand for."""
    words = {c.name: c.words for region in regions for c in region.conditions if c.words}
    width = max(map(len, words), default=0)
    lines = [f"  {n:{width}}  {shorten(w, 160, placeholder=' …')}" for n, w in words.items()]
    return ["", "where", *lines] if lines else []


def region_record(region: Region[Any]) -> dict[str, Any]:
    return {
        "conditions": list(map(asdict, region.conditions)),
        "count": region.count,
        "example": region.example,
        "no_example": region.no_example,
    }


def _region_text(region: Region[Any]) -> list[str]:
    lines = [""]
    for condition in region.conditions:
        if lines[-1] and len(lines[-1]) + len(str(condition)) > _WIDTH - 16:
            lines.append("  ")
        lines[-1] += f"{condition}, "
    lines = [line.rstrip() for line in lines[:-1]] + [lines[-1].removesuffix(", ") or "always"]
    lines += [f"  {name}: {quoted(value)}" for name, value in (region.example or {}).items()]
    return [*lines, f"  no example: {region.no_example}"] if region.no_example else lines


async def with_examples(
    found: Decomposition[_V], cases: Cases, run: Run, assuming: Formula = TRUE
) -> tuple[Region[_V], ...]:
    """Return its regions, each with a message or else the reason that there is none."""
    if not cases.doc.texts:
        raise InputError(f"{cases.doc.source.name} reads no text, so there is no message to write")
    return tuple([await _with_example(each, cases, run, assuming) for each in found.regions])


async def _with_example(region: Region[_V], cases: Cases, run: Run, also: Formula) -> Region[_V]:
    doc = cases.doc
    rule = Rule(cases.formula(region) & also, Span(doc.source, 0, 0))
    extended = replace(
        doc, definitions={**doc.definitions, _TARGET: rule}, variables=(*doc.variables, _TARGET)
    )
    result = await write_one(Query(extended, {_TARGET: True}), run)
    if not result:
        return replace(region, no_example=result.why)
    return replace(region, example={n: result[n] for n in result if n in doc.texts + doc.inputs})
