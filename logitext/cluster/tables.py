"""Classify a file on Ray. It is read and written here, so no cell is retyped on the way."""

import asyncio
import pickle
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import ray

from logitext.cluster.job import RayJob
from logitext.cluster.starting import cluster_for_command
from logitext.jobs.table import Batch, TableJob


@dataclass(eq=False)
class RayTableJob(TableJob):
    """Rows wait in Ray's object store, which spills to disk. Actors get only the messages."""

    actors: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._job = RayJob(self.doc, self.given, self.options, self.actors)
        # The audit trail asks this model for its revision, which a server tells only the actors.
        self._model = copy(self._model)
        self._model.revision = lambda: self._job.revision  # type: ignore[method-assign]

    async def batches(self) -> AsyncGenerator[Batch]:
        with cluster_for_command():
            waiting, blocks = deque[ray.ObjectRef](), []
            source = iter(self.table)
            while rows := list(islice(source, self._job.batch_size)):
                messages = [pickle.dumps(self._source.message(row.cells)) for row in rows]
                blocks.append(ray.put(pa.table({"message": messages})))
                waiting.append(ray.put(rows))
                await asyncio.sleep(0)  # Ctrl-C takes effect here
            if not blocks:
                return
            try:
                with closing(self._job.verdicts(ray.data.from_arrow_refs(blocks), _read)) as runs:
                    for verdicts in runs:
                        while len(rows) < len(verdicts):
                            rows += ray.get(waiting.popleft())
                        yield list(zip(rows, verdicts, strict=False))
                        del rows[: len(verdicts)]
                        await asyncio.sleep(0)
            finally:
                self._run.usage = self._job.usage()


def _read(batch: pa.Table) -> Iterator[dict[str, object]]:
    return map(pickle.loads, batch["message"].to_pylist())
