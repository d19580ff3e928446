"""Find the regions of one output, in as much detail as fits a limit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Unpack

from logitext.analysis.regions.examples import with_examples
from logitext.analysis.regions.report import Regions
from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import check_given, unknown_variable
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value, option_name
from logitext.language.formulas import TRUE, Formula
from logitext.language.goals import read_goal
from logitext.logic.conflicts import find_conflict
from logitext.logic.regions import Cases

LIMIT = 40
# Each level of definitions that is opened costs one more walk.
_MOST_LEVELS = 8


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
    """Open every definition if that fits; else level by level from the output, while it does."""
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
