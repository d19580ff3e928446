"""Write a message for a region, by the same search as `check`."""

from dataclasses import replace
from typing import TypeVar

from logitext.classifying.run import Run
from logitext.errors import InputError
from logitext.language.diagnostics import Span
from logitext.language.document import Rule
from logitext.language.formulas import TRUE, Formula
from logitext.logic.regions import Cases, Decomposition, Region
from logitext.solver.check import Query, write_one

_V = TypeVar("_V")
# It has a space, so no author's name can clash with it.
_TARGET = "the region"


async def with_examples(
    found: Decomposition[_V], cases: Cases, run: Run, assuming: Formula = TRUE
) -> tuple[Region[_V], ...]:
    """Its regions, each with a message or else the reason that there is none."""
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
