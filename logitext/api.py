"""The functions that users call. Each checks its arguments and hands over to the one core."""

import os
import sys
from collections.abc import AsyncIterable, Coroutine, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast, overload

from logitext.analysis import testing, tuning
from logitext.errors import InputError
from logitext.formats.labels import Labels, labelled_from
from logitext.language.document import Document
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
