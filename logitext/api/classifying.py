"""`classify`, for whatever holds the messages."""

import sys
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping
from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, Unpack, overload

from logitext.classifying.evidence import verdicts_with_evidence
from logitext.classifying.run import Options, Run
from logitext.classifying.values import MessageLike, check_given, check_given_to_all
from logitext.classifying.verdict import Verdict
from logitext.concurrency.synchronous import Stream
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.monitor.turns import judge_class
from logitext.reports.results import ResultColumns
from logitext.tables.columns import chosen_columns
from logitext.tables.messages import messages_in, read_records, table_from
from logitext.tables.rows import MESSAGE_COLUMN

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from logitext.cluster.job import DatasetClassification

    class RayDataset(Protocol):
        """Spelled out, so that `classify` keeps its types where Ray is not installed."""

        def map_batches(self, *args: Any, **kwargs: Any) -> Any: ...


Messages = Iterable[MessageLike] | AsyncIterable[MessageLike]


class Classification(Stream[Verdict]):
    """One verdict for each message, in order. Nothing is read or asked until it is iterated.

    Rows that a spent budget or the time limit leaves unjudged come back unknown, with that cause.
    """

    def __init__(
        self,
        doc: Document,
        messages: Messages,
        given: Mapping[str, Value],
        run: Run,
        evidence: bool = False,
    ) -> None:
        doc.require_outputs()
        check_given_to_all(doc, given)
        self.doc, self.model, self.usage = doc, run.model_for(doc), run.usage
        self._run, self._messages, self._given, self._evidence = run, messages, given, evidence
        super().__init__(classified(doc, messages, given, run, evidence))

    async def estimate(self) -> Usage:
        """Return the most that classifying the messages would use, and make no request.

        Retries are not foreseen, and a judge that is asked one leaf at a time usually needs less.
        """
        async with self._run as run:
            answers_of = partial(run.dry_answers_of, estimate=run.usage)
            judge = judge_class(self.doc)(self.doc, run, answers_of=answers_of)
            async for _ in judge.verdicts(self._messages, self._given):
                pass
        return self.usage


async def classified(
    doc: Document, messages: Messages, given: Mapping[str, Value], run: Run, evidence: bool
) -> AsyncGenerator[list[Verdict]]:
    """Yield the verdicts in batches, with the run open for as long as that takes."""
    judge = judge_class(doc)
    verdicts_of = verdicts_with_evidence if evidence else judge.verdicts
    async with run, aclosing(verdicts_of(judge(doc, run), messages, given)) as batches:
        async for verdicts in batches:
            yield verdicts


class FrameClassification(Classification):
    """A verdict for each row, in order; or, from `to_frame`, all of them beside their rows."""

    frame: "DataFrame"

    def to_frame(self) -> "DataFrame":
        """Return a copy of the data with the result columns added. Unknown is `pd.NA`."""
        import pandas as pd

        theirs = list(map(str, self.frame.columns))
        columns = ResultColumns(self.doc, theirs, evidence=self._evidence)
        rows = [columns.cells(verdict) for verdict in self]
        if len(rows) != len(self.frame):
            raise InputError("some verdicts were already taken; call `classify` again")
        results = pd.DataFrame(rows, columns=columns.ours).astype(columns.types)
        # Bare arrays go by position, so a repeated index label cannot mix rows up.
        return self.frame.assign(**{name: results[name].array for name in columns.ours})


@overload
def classify(
    doc: Document,
    messages: "DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> FrameClassification: ...
@overload
def classify(
    doc: Document,
    messages: "RayDataset",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    actors: int | None = None,
    **options: Unpack[Options],
) -> "DatasetClassification": ...
@overload
def classify(
    doc: Document,
    messages: Iterable[MessageLike],
    *,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> Classification: ...
def classify(
    doc: Document,
    messages: Any,
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    actors: int | None = None,
    **options: Unpack[Options],
) -> "Classification | DatasetClassification":
    """Return an iterator of verdicts, in order, which asks only the leaves that matter.

    A message is a text, a mapping from variables to values, or a chat in OpenAI's format, which
    gets the verdict of its last turn. `given` holds values for all of them; a leaf that is given is
    not judged. With `evidence`, a verdict's `.evidence()` has the sentences that carry its reason.

    `columns` maps variables to columns or to paths, as in `{"M": "data.text"}`. For a pandas
    DataFrame or Series, `.to_frame()` on the result gives the data back with the verdicts beside
    it. A Ray dataset is classified by a pool of `actors`, and has `.to_dataset()` for that.
    """
    if _is_a(messages, "ray.data", "Dataset"):
        from logitext.cluster.job import DatasetClassification

        if evidence:
            raise InputError("`evidence` is not found on Ray; ask for it of the flagged rows")
        return DatasetClassification(doc, messages, columns, given, actors, options)
    if actors is not None:
        raise InputError("`actors` is for a Ray dataset")
    return aclassify(doc, messages, columns=columns, given=given, evidence=evidence, **options)


def aclassify(
    doc: Document,
    messages: "Messages | DataFrame | Series[Any]",
    *,
    columns: Mapping[str, object] | None = None,
    given: Mapping[str, object] | None = None,
    evidence: bool = False,
    **options: Unpack[Options],
) -> Classification:
    """Return the same for `async for`. The messages may arrive asynchronously too."""
    if _is_a(messages, "ray.data", "Dataset"):
        raise InputError("Ray runs a dataset itself: use `classify`, not `aclassify`")
    values, run, chosen = check_given(doc, given), Run(options), chosen_columns(columns)
    data: Any = messages
    if _is_a(data, "pandas", "Series"):
        data = data.to_frame(MESSAGE_COLUMN if data.name is None else data.name)
        unfilled = [name for name in doc.texts if name not in values]
        chosen = chosen or dict.fromkeys(unfilled[:1], str(data.columns[0]))
    if _is_a(data, "pandas", "DataFrame"):
        rows = messages_in(table_from("messages", data, doc, chosen), doc, chosen, values)
        classification = FrameClassification(doc, rows, values, run, evidence)
        classification.frame = data
        return classification
    if isinstance(messages, list) and messages and isinstance(messages[0], str):
        doc.require_timeless("classifying texts")
    return Classification(doc, read_records(doc, messages, columns, values), values, run, evidence)


def _is_a(value: object, module: str, name: str) -> bool:
    """Return whether it is of this class, without the slow import that its owner has made."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
