"""The regions of an output, for people and for programs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from textwrap import shorten, wrap
from typing import Any

from logitext.classifying.explanation import show
from logitext.language.diagnostics import listed
from logitext.language.document import Value
from logitext.logic.regions import Decomposition, Region, total
from logitext.models.budget import Usage

_WIDTH = 100
# Past this, the digits of a count say less than its size. JSON always has them all.
_MOST_SPELT_OUT = 10**15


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


def figure(number: int | None) -> str:
    if number is None:
        return "?"
    return f"{number:,}" if number < _MOST_SPELT_OUT else f"{Decimal(number):.2e}"


def amount(cases: int | None) -> str:
    if cases is None:
        return "too complex to count"
    return f"{figure(cases)} case{'s' * (cases != 1)}"


def quoted(value: object) -> str:
    """On one line, so that a message cannot pass for a line of the report."""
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
    """What the conditions' names stand for."""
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
