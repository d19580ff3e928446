"""`test` and `tune`, on labelled rows."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from logitext.analysis import testing
from logitext.analysis.tuning import validation
from logitext.errors import InputError
from logitext.formats.labels import Labels, labelled_from
from logitext.language.document import Document
from logitext.solver.run import Options, Run
from logitext.solver.synchronous import blocking
from logitext.solver.values import check_given

if TYPE_CHECKING:
    from pandas import DataFrame

    LabelledRows = (
        str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, object] | tuple[str, object]]
    )


async def atest(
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
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels=labels, columns=columns, given=values)
    return await testing.assess(doc, labelled, values, run)


test = blocking(atest)
test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it wherever imported


async def atune(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    save: str | os.PathLike[str] | bool = True,
    **options: Unpack[Options],
) -> validation.Tuned:
    """Fit each clause's threshold to rows that are labelled as for `test`.

    Thresholds that help are saved beside a loaded document, where later calls find them. `save` may
    name another file, or be `False`; the result's `.tuning` can always be passed as `tuning=`.
    """
    if not isinstance(save, str | os.PathLike | bool):
        raise InputError(f"`save` must be a file, True or False, not {save!r}")
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels=labels, columns=columns, given=values)
    target = save if isinstance(save, bool) else Path(save)
    return await validation.tune(doc, labelled, values, run, target)


tune = blocking(atune)
