"""The functions that users call. Each checks its arguments and hands over to the one core."""

import os
import sys
from collections.abc import AsyncIterable, Coroutine, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast, overload

from logitext.analysis import lint as linting
from logitext.analysis import prove as proving
from logitext.analysis import testing, tuning
from logitext.analysis.annotate import drafting
from logitext.analysis.diff import compare
from logitext.analysis.diff.report import Diff
from logitext.analysis.lint.findings import Findings
from logitext.analysis.regions import decompose
from logitext.analysis.regions.report import Regions
from logitext.errors import InputError
from logitext.formats.labels import Labels, labelled_from
from logitext.language.document import Document
from logitext.language.loading import resolve_again, resolve_file, resolve_text
from logitext.solver.blocking import wait_for
from logitext.solver.check import CheckOptions, begin_check
from logitext.solver.classify import Classification, Row
from logitext.solver.coverage.cover import Cover
from logitext.solver.result import Result
from logitext.solver.run import Options, Run
from logitext.solver.values import check_given

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from logitext.formats.frames import FrameClassification

    LabelledRows = (
        str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, object] | tuple[str, object]]
    )


@overload
def classify(
    doc: Document,
    messages: "DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> "FrameClassification": ...
@overload
def classify(
    doc: Document,
    messages: Iterable[Row],
    *,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Classification: ...
def classify(
    doc: Document,
    messages: Any,
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Classification:
    """Iterate over a verdict for each message, in order, asking only the leaves that matter.

    A message is a text, or a mapping from variables to values. `given` holds values for all of
    them; a leaf that is given is not judged.

    For a pandas DataFrame or Series, `columns` maps variables to columns that their names do not
    find, and `.to_frame()` on the result gives the data back with the verdicts beside it.
    """
    return aclassify(doc, messages, columns=columns, given=given, **options)


def aclassify(
    doc: Document,
    messages: "Iterable[Row] | AsyncIterable[Row] | DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Classification:
    """`classify` for `async for`. The messages may arrive asynchronously too."""
    # pandas is slow to import, and whoever has a DataFrame has imported it already.
    if "pandas" in sys.modules:
        from logitext.formats.frames import FrameClassification, is_frame

        if is_frame(messages):
            return FrameClassification(doc, messages, columns, given, Run(options))
    if columns is not None:
        raise InputError("`columns` is for a DataFrame; key other messages by their variables")
    return Classification(doc, cast("Iterable[Row]", messages), given, Run(options))


@overload
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[False] = False,
    **options: Unpack[CheckOptions],
) -> Result: ...
@overload
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[True] | str = ...,
    **options: Unpack[CheckOptions],
) -> Cover: ...
def check(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: bool | str = False,
    **options: Unpack[CheckOptions],
) -> Result | Cover:
    """Find values for all of a document's variables that agree with the `partial` ones.

    Texts that are given are judged, and the others are written. With `cover` (`True` or "all",
    "regions", "mcdc" or "pairwise") it returns an iterable of results that make a test suite.
    """
    work = begin_check(doc, partial, cover, options)
    return work if isinstance(work, Cover) else wait_for(work)


@overload
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[False] = False,
    **options: Unpack[CheckOptions],
) -> Coroutine[Any, Any, Result]: ...
@overload
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: Literal[True] | str = ...,
    **options: Unpack[CheckOptions],
) -> Cover: ...
def acheck(
    doc: Document,
    partial: Mapping[str, object] | None = None,
    cover: bool | str = False,
    **options: Unpack[CheckOptions],
) -> Coroutine[Any, Any, Result] | Cover:
    """`check` for `await`, or with `cover` for `async for`."""
    return begin_check(doc, partial, cover, options)


def test(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> testing.Assessment:
    """Compare verdicts with labels: scores with intervals, the wrong rows, the clauses to blame.

    `rows` is a file, a DataFrame, mappings, or pairs of a text and its label. `labels` maps outputs
    to columns, unless these are named like the outputs or `label`.
    """
    return wait_for(atest(doc, rows, labels=labels, columns=columns, given=given, **options))


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it wherever imported


async def atest(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> testing.Assessment:
    """`test` for `await`."""
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels=labels, columns=columns, given=values)
    return await testing.assess(doc, labelled, values, run)


def tune(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    save: str | os.PathLike[str] | bool = True,
    **options: Unpack[Options],
) -> tuning.Tuned:
    """Fit each clause's threshold to rows that are labelled as for `test`.

    Thresholds that help are saved beside a loaded document, where later calls find them. `save` may
    name another file, or be `False`; the result's `.tuning` can always be passed as `tuning=`.
    """
    return wait_for(
        atune(doc, rows, labels=labels, columns=columns, given=given, save=save, **options)
    )


async def atune(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    save: str | os.PathLike[str] | bool = True,
    **options: Unpack[Options],
) -> tuning.Tuned:
    """`tune` for `await`."""
    if not isinstance(save, str | os.PathLike | bool):
        raise InputError(f"`save` must be a file, True or False, not {save!r}")
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels=labels, columns=columns, given=values)
    target = save if isinstance(save, bool) else Path(save)
    return await tuning.tune(doc, labelled, values, run, target)


def regions(
    doc: Document,
    output: str | None = None,
    *,
    assume: str | None = None,
    opaque: Iterable[str] = (),
    limit: int = decompose.LIMIT,
    examples: bool = False,
    **options: Unpack[Options],
) -> Regions:
    """Cut all cases into disjoint regions, each with its conditions, verdict and exact count.

    Only cases in which `assume` holds count. `opaque` definitions are not expanded, nor are others
    if there would be more than `limit` regions. A model is used only to write `examples`.
    """
    return wait_for(
        aregions(
            doc, output, assume=assume, opaque=opaque, limit=limit, examples=examples, **options
        )
    )


async def aregions(
    doc: Document,
    output: str | None = None,
    *,
    assume: str | None = None,
    opaque: Iterable[str] = (),
    limit: int = decompose.LIMIT,
    examples: bool = False,
    **options: Unpack[Options],
) -> Regions:
    """`regions` for `await`."""
    run = Run(options) if examples or options else None
    return await decompose.decompose(doc, output, assume, opaque, limit, run if examples else None)


def diff(
    old: Document,
    new: Document,
    *,
    limit: int = compare.LIMIT,
    examples: bool = False,
    on: Iterable[Row] | None = None,
    given: Mapping[str, object] | None = None,
    ask: bool = False,
    **options: Unpack[Options],
) -> Diff:
    """What an edit changes: the clauses, how each output compares, and the regions that flip.

    Up to `limit` regions are listed for each flip, with `examples` if asked. The messages in `on`
    are judged by both versions from the store; only with `ask` is the model asked what it lacks.
    """
    return wait_for(
        adiff(old, new, limit=limit, examples=examples, on=on, given=given, ask=ask, **options)
    )


async def adiff(
    old: Document,
    new: Document,
    *,
    limit: int = compare.LIMIT,
    examples: bool = False,
    on: Iterable[Row] | None = None,
    given: Mapping[str, object] | None = None,
    ask: bool = False,
    **options: Unpack[Options],
) -> Diff:
    """`diff` for `await`."""
    return await compare.compare(
        old, new, limit=limit, examples=examples, on=on, given=given, ask=ask, options=options
    )


def lint(
    policy: Document | str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    name: str = "<policy>",
    folder: str | os.PathLike[str] | None = None,
) -> Findings:
    """Find mistakes, dead rules and broken goals in a document or a file. No model is asked.

    A policy that is in no file is passed as `text`, with `name` and `folder` as for `parse`. Its
    mistakes are findings like any other, and whatever does not depend on one is still checked.
    """
    if policy is None and text is not None:
        return linting.lint(resolve_text(text, name, folder))
    if text is None and isinstance(policy, Document):
        return linting.lint(resolve_again(policy.source, policy.used))
    if text is None and isinstance(policy, str | os.PathLike) and "\n" not in str(policy):
        return linting.lint(resolve_file(policy))
    raise InputError("`lint` takes a document or a path, or else the policy's words as `text=`")


def prove(
    doc: Document,
    goal: str,
    *,
    english: bool | None = None,
    write: bool = False,
    **options: Unpack[Options],
) -> proving.Proof:
    """Prove that a goal holds of every message or conversation, or find one that breaks it.

    A goal in English (guessed, unless `english` says) is put as a formula by the writer, and the
    answer is about that formula. With `write`, a counterexample comes with real messages.
    """
    return wait_for(aprove(doc, goal, english=english, write=write, **options))


async def aprove(
    doc: Document,
    goal: str,
    *,
    english: bool | None = None,
    write: bool = False,
    **options: Unpack[Options],
) -> proving.Proof:
    """`prove` for `await`."""
    return await proving.prove(doc, goal, Run(options), english=english, write=write)
