"""`test`, `reword` and `tune`, on labelled rows."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from logitext.analysis import rewording, testing
from logitext.analysis.gates import File, Floors, Gates
from logitext.analysis.stages import StageProgress
from logitext.classifying.labelled import LabelledRow
from logitext.classifying.run import Options, Run
from logitext.classifying.values import MessageLike, check_given, has_columns
from logitext.concurrency.synchronous import blocking
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.tables.columns import chosen_columns
from logitext.tables.labels import Labels, labelled_from
from logitext.tables.messages import messages_in, read_records, table_from
from logitext.tuning import tuner

if TYPE_CHECKING:
    from pandas import DataFrame

    LabelledRows = (
        str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, object] | tuple[str, object]]
    )
    UnlabelledRows = str | os.PathLike[str] | DataFrame | Iterable[MessageLike]


async def atest(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    min_accuracy: float | None = None,
    min_recall: Floors = None,
    min_precision: Floors = None,
    baseline: File = None,
    tolerance: float = 0,
    save: File = None,
    **options: Unpack[Options],
) -> testing.Assessment:
    """Return how verdicts compare with labels: scores, the wrong rows, the clauses to blame.

    `rows` is a file, a DataFrame, mappings, or pairs of a text and its label. `labels` maps outputs
    to columns, unless these are named like the outputs or `label`.

    The result's `.passed` says whether it meets the floors, such as `min_recall={"remove": 0.9}`,
    and whether every recall and precision is within `tolerance` of the result in the file
    `baseline`. If it does, `save` writes such a file.
    """
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels, columns, values)
    gates = Gates(doc, labelled, min_accuracy, min_recall, min_precision, baseline, tolerance, save)
    async with run:
        return gates.apply(await testing.assess(doc, labelled, values, run))


test = blocking(atest)
test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it wherever imported


async def areword(
    doc: Document,
    rows: "LabelledRows",
    *,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> rewording.Rewordings:
    """Return other words for the clause most to blame, from rows that are labelled as for `test`.

    Half of the rows are held out, to score the proposals. Each has the edited `.source`, and no
    file is changed.
    """
    values, run = check_given(doc, given), Run(options)
    labelled = labelled_from(doc, rows, labels, columns, values)
    return await rewording.reword(doc, labelled, values, run)


reword = blocking(areword)


async def atune(
    doc: Document,
    rows: "LabelledRows | None" = None,
    *,
    unlabelled: "UnlabelledRows | None" = None,
    budget: int = tuner.BUDGET,
    examples: int = tuner.EXAMPLES,
    guarantee: float | None = None,
    confidence: float = tuner.CONFIDENCE,
    labels: Labels = None,
    columns: Mapping[str, str] | None = None,
    given: Mapping[str, object] | None = None,
    corrections: Iterable[tuple[MessageLike, Mapping[str, bool]]] = (),
    progress: StageProgress | None = None,
    save: str | os.PathLike[str] | bool = True,
    **options: Unpack[Options],
) -> tuner.Tuned:
    """Return a tuning: more accurate from rows labelled as for `test`, and faster from others.

    From `unlabelled` (a file, a DataFrame, texts or mappings), the model judges at most `budget`
    messages, and at most `examples` that are written for rare clauses. A learnt judge is fitted to
    its answers. `guarantee` is the share of each of the model's verdicts that the two together must
    still give, with this `confidence`; the result's `.guarantee` says what the rows could support.

    What helps is saved beside a loaded document, where later calls find it. `save` may name another
    file, or be `False`; the result's `.tuning` can always be passed as `tuning=`.

    `corrections` are pairs of a message and the right values of some of its clauses. `progress` is
    called with a stage in words, its steps done and its total. Cancelling `atune` saves nothing,
    and the answers so far stay in the store.
    """
    if not isinstance(save, str | os.PathLike | bool):
        raise InputError(f"`save` must be a file, True or False, not {save!r}")
    values, run = check_given(doc, given), Run(options)
    labelled = learning = None
    if rows is not None:
        labelled = labelled_from(doc, rows, labels, columns, values)
    if unlabelled is not None:
        chosen = chosen_columns(columns)
        if isinstance(unlabelled, Iterable) and not (
            isinstance(unlabelled, str) or has_columns(unlabelled)
        ):
            messages = read_records(doc, unlabelled, chosen, values)
        else:
            table = table_from("unlabelled", unlabelled, doc, chosen)
            messages = messages_in(table, doc, chosen, values)
        learning = tuner.Unlabelled(messages, budget, examples, guarantee, confidence)
    elif guarantee is not None:
        raise InputError("`guarantee` is about a judge that is learnt from `unlabelled` messages")
    target = save if isinstance(save, bool) else Path(save)
    corrected = _read_corrections(doc, corrections)
    return await tuner.tune(doc, labelled, values, run, target, progress, corrected, learning)


def _read_corrections(doc: Document, corrections: Iterable[object]) -> list[LabelledRow]:
    rows = []
    for number, correction in enumerate(corrections, 1):
        match correction:
            case (str() as text, Mapping() as values) if len(doc.texts) == 1:
                rows.append(LabelledRow(number, {doc.texts[0]: text}, check_given(doc, values)))
            case (Mapping() as message, Mapping() as values):
                rows.append(LabelledRow(number, message, check_given(doc, values)))
            case _:
                raise InputError("a correction is a message and a mapping from clauses to values")
        for name in rows[-1].labels:
            if name not in doc.leaves or name in doc.quantities:
                raise InputError(f"`{name}` is not a clause that is true or false")
    return [row for row in rows if row.labels]


tune = blocking(atune)
