"""Classify a Ray dataset."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

import pyarrow as pa
from ray.data import Dataset

from logitext.classifying.judging import Judge
from logitext.classifying.run import Options
from logitext.classifying.values import check_given
from logitext.classifying.verdict import Verdict
from logitext.cluster.job import RayJob, ordered
from logitext.language.document import Document
from logitext.models.budget import Usage
from logitext.reports.results import ResultColumns
from logitext.tables.columns import chosen_columns
from logitext.tables.messages import MessageColumns
from logitext.tables.rows import LOOK_AHEAD


class DatasetClassification:
    """A verdict for each row, in order; or, from `to_dataset`, all of them beside their rows."""

    def __init__(
        self,
        doc: Document,
        dataset: Dataset,
        columns: Mapping[str, object] | None,
        given: Mapping[str, object] | None,
        actors: int | None,
        options: Options,
    ) -> None:
        values = check_given(doc, given)
        chosen = chosen_columns(columns)
        self._job = RayJob(doc, values, options, actors)
        self._dataset = dataset
        sample = [dict(row) for row in ordered(dataset).limit(LOOK_AHEAD).iter_rows()]
        names = list(dict.fromkeys(chain.from_iterable(sample)))
        source = MessageColumns(doc, names, sample, chosen=chosen, given=values)
        self._read = partial(_messages, source)
        self._write = partial(_beside, ResultColumns(doc, names))

    def __iter__(self) -> Iterator[Verdict]:
        return chain.from_iterable(self._job.verdicts(self._dataset, self._read))

    @property
    def usage(self) -> Usage:
        """What all actors have used so far."""
        return self._job.usage()

    def to_dataset(self) -> Dataset:
        """The data with the result columns added. Like any dataset, it runs when it is consumed."""
        return self._job.apply(self._dataset, self._read, self._write)


def _messages(source: MessageColumns, batch: pa.Table) -> Iterator[dict[str, object]]:
    return map(source.message, batch.select(source.used(batch.column_names)).to_pylist())


def _beside(
    columns: ResultColumns, batch: pa.Table, verdicts: list[Verdict], judge: Judge
) -> pa.Table:
    rows = list(map(columns.cells, verdicts))
    for name, kind in columns.types.items():
        cells = pa.array([row[name] for row in rows], pa.type_for_alias(kind))
        batch = batch.append_column(name, cells)
    return batch
