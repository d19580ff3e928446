"""Classify a Ray dataset, or a file, on Ray."""

import asyncio
import pickle
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import ray
from ray.data import Dataset

from logitext.classifying.judging import Judge
from logitext.classifying.run import Options
from logitext.classifying.values import check_given
from logitext.classifying.verdict import Verdict
from logitext.cluster import cluster_for_command
from logitext.cluster.job import RayJob, ordered
from logitext.language.document import Document
from logitext.models.budget import Usage
from logitext.reports.results import ResultColumns
from logitext.tables.columns import chosen_columns
from logitext.tables.messages import MessageColumns
from logitext.tables.rows import LOOK_AHEAD, Row, columns_in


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
        names = columns_in(sample)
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
        """Return the data with the result columns. Like any dataset, it runs when consumed."""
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


async def rows_on_ray(
    job: RayJob, table: Iterable[Row], read: Callable[[Row], object]
) -> AsyncGenerator[list[tuple[Row, Verdict]]]:
    """Yield a file's rows with their verdicts. Actors get only the messages, so no cell is retyped.

    Meanwhile the rows wait in Ray's object store, which spills to disk.
    """
    with cluster_for_command():
        waiting, blocks, source = deque[ray.ObjectRef](), [], iter(table)
        while rows := list(islice(source, job.batch_size)):
            blocks.append(ray.put(pa.table({"message": [pickle.dumps(read(row)) for row in rows]})))
            waiting.append(ray.put(rows))
            await asyncio.sleep(0)  # Ctrl-C takes effect here
        if not blocks:
            return
        with (
            closing(job),
            closing(job.verdicts(ray.data.from_arrow_refs(blocks), _read)) as batches,
        ):
            for verdicts in batches:
                while len(rows) < len(verdicts):
                    rows += ray.get(waiting.popleft())
                yield list(zip(rows, verdicts, strict=False))
                del rows[: len(verdicts)]
                await asyncio.sleep(0)


def _read(batch: pa.Table) -> Iterator[dict[str, object]]:
    return map(pickle.loads, batch["message"].to_pylist())
