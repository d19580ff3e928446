"""Classify a dataset or a file by a pool of actors, under one policy, model and set of limits."""

import asyncio
import os
import pickle
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from contextlib import aclosing, closing
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset
from ray.data.exceptions import UserCodeException
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from logitext.classifying.judging import Judge
from logitext.classifying.run import Options, Run, require_number
from logitext.classifying.values import check_given, check_given_to_all
from logitext.classifying.verdict import Findings, Verdict
from logitext.cluster import cluster_for_command
from logitext.cluster.ledger import Ledger, SharedRun
from logitext.concurrency.synchronous import Loop
from logitext.errors import InputError, LogitextError
from logitext.language.document import Document, Value
from logitext.logic.theory import theory_of
from logitext.models.budget import Usage
from logitext.models.store import store_folder
from logitext.reports.results import ResultColumns
from logitext.tables.columns import chosen_columns
from logitext.tables.messages import MessageColumns
from logitext.tables.rows import LOOK_AHEAD, Row, columns_in

Read = Callable[[pa.Table], Iterable[Mapping[str, object]]]
"""Takes the messages out of a batch."""

_PICKLED = ("values", "probabilities", "judges", "causes", "void")
"""What a verdict is made from, but for its formulas, which do not survive pickling."""
_LEAST_BATCH = 256
_WIDTHS_A_BATCH = 4
"""A model idles while a batch's last answers come in, so a batch must fill it several times."""
_LEDGER_CALLS = 100_000
"""Each actor may have a call waiting for tokens, and those that free some need room too."""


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
        self._columns = ResultColumns(doc, names)

    def __iter__(self) -> Iterator[Verdict]:
        return chain.from_iterable(self._job.verdicts(self._dataset, self._read))

    @property
    def usage(self) -> Usage:
        """What all actors have used so far."""
        return self._job.usage()

    def to_dataset(self) -> Dataset:
        """Return the data with the result columns. Like any dataset, it runs when consumed."""
        return self._job.apply(self._dataset, self._read, self._columns)


def _messages(source: MessageColumns, batch: pa.Table) -> Iterator[dict[str, object]]:
    return map(source.message, batch.select(source.used(batch.column_names)).to_pylist())


async def rows_on_ray(
    job: "RayJob", table: Iterable[Row], read: Callable[[Row], object]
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


class RayJob:
    """A classification on Ray, under one set of limits. Making one needs no cluster yet."""

    def __init__(
        self, doc: Document, given: Mapping[str, Value], options: Options, actors: int | None
    ) -> None:
        run = Run(options)
        doc.require_timeless("classifying")
        doc.require_outputs()
        check_given_to_all(doc, given)
        if actors is not None:
            require_number("actors", actors, least=1)
        try:
            ray.cloudpickle.dumps(run.model)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"the model cannot be sent to other processes: {error}") from None
        self.doc = doc
        self.batch_size = max(_LEAST_BATCH, _WIDTHS_A_BATCH * run.model.judging_width)
        self._revision = run.model_for(doc).revision()
        # The audit trail asks this model for its revision, which a server tells only the actors.
        self.model = copy(run.model_for(doc))
        self.model.revision = lambda: self._revision  # type: ignore[method-assign]
        self._given = given
        self._actors = actors
        self._tuning = run.tuning_for(doc)
        # Settled here, as an actor has other files, variables and another working directory.
        self._options = options.copy()
        self._options.update({"model": run.model, "writer": None, "tuning": self._tuning})
        if isinstance(cache := options.get("cache"), str | os.PathLike) and cache:
            self._options["cache"] = store_folder(cache).absolute()
        self._ledger: ray.actor.ActorHandle | None = None
        self._used = Usage()

    def usage(self) -> Usage:
        usage: Usage = ray.get(self._ledger.usage.remote()) if self._ledger else self._used
        return usage

    def close(self) -> None:
        """Keep the usage, so that it can be read once the cluster is gone."""
        self._used, self._ledger = self.usage(), None

    def apply(self, dataset: Dataset, read: Read, columns: ResultColumns | None) -> Dataset:
        """Return a lazy dataset with these columns added, or without any, of pickled findings."""
        self._ledger = self._ledger or self._open_ledger()
        cpus = int(ray.cluster_resources().get("CPU", 0))
        actors = self._actors or max(1, cpus - 1)
        # A block goes to one actor, and is done again in full if that dies.
        blocks = ordered(dataset).repartition(target_num_rows_per_block=self.batch_size)
        return blocks.map_batches(
            Worker,
            fn_constructor_args=(self.doc, self._given, self._options, self._ledger, read, columns),
            batch_size=None,
            batch_format="pyarrow",
            compute=ActorPoolStrategy(size=actors),
            # Actors that held every CPU would wait for ever on the tasks that feed them.
            num_cpus=1 if actors < cpus else 0,
        )

    def verdicts(self, dataset: Dataset, read: Read) -> Generator[list[Verdict]]:
        """Yield the verdicts in this process, in batches and in order."""
        theory, thresholds = theory_of(self.doc), self._tuning.thresholds
        packed = self.apply(dataset, read, None)
        try:
            for batch in packed.iter_batches(batch_size=None, batch_format="pyarrow"):
                for found, self._revision in map(pickle.loads, batch["found"].to_pylist()):
                    yield [
                        Verdict(theory, Findings(**each, thresholds=thresholds)) for each in found
                    ]
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, LogitextError):
                raise error.cause from None
            raise

    def _open_ledger(self) -> ray.actor.ActorHandle:
        # Beside the driver, so that losing any other machine does not lose the budget.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        actor = ray.remote(num_cpus=0, max_concurrency=_LEDGER_CALLS, scheduling_strategy=here)(
            Ledger
        )
        return actor.remote(self._options.get("max_requests"), self._options.get("max_tokens"))


def ordered(dataset: Dataset) -> Dataset:
    """Return a copy that keeps its rows in order and our errors as they are."""
    dataset = Dataset.copy(dataset, _deep_copy=True)
    dataset.context.execution_options.preserve_order = True
    dataset.context.raise_original_map_exception = True
    return dataset


@dataclass
class Worker:
    """What each actor runs: one judge, kept from batch to batch.

    Its run is never closed: Ray ends the process, and answers are stored as they arrive.
    """

    _doc: Document
    _given: Mapping[str, Value]
    _options: Options
    _ledger: Any
    _read: Read
    _columns: ResultColumns | None

    def __post_init__(self) -> None:
        self._loop = Loop().__enter__()
        self._opened: tuple[SharedRun, Judge] | None = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        try:
            return self._loop.run(self._classify(batch))
        except LogitextError as error:
            raise _as_users_error(error) from None
        except ray.exceptions.RayActorError:
            lost = LogitextError("the actor that kept the job's budget has died; run the job again")
            raise _as_users_error(lost) from None
        except Exception as error:
            raise UserCodeException(f"{type(error).__name__}: {error}") from error

    async def _classify(self, batch: pa.Table) -> pa.Table:
        # Not in `__init__`, where Ray would report a bad store as the death of an actor.
        run, judge = self._opened = self._opened or await self._open()
        try:
            async with aclosing(judge.verdicts(self._read(batch), self._given)) as runs:
                verdicts = [verdict async for ready in runs for verdict in ready]
        finally:
            await run.report()
        if self._columns is None:
            plain = [{name: getattr(v.findings, name) for name in _PICKLED} for v in verdicts]
            return pa.table({"found": [pickle.dumps((plain, judge.model.revision()))]})
        rows = list(map(self._columns.cells, verdicts))
        for name, kind in self._columns.types.items():
            cells = pa.array([row[name] for row in rows], pa.type_for_alias(kind))
            batch = batch.append_column(name, cells)
        return batch

    async def _open(self) -> tuple[SharedRun, Judge]:
        actor = ray.get_runtime_context().get_actor_id()  # It is the same after a restart.
        elapsed = await self._ledger.join.remote(actor)
        run = await SharedRun(self._options, self._ledger, actor, elapsed).__aenter__()
        return run, Judge(self._doc, run)


def _as_users_error(error: LogitextError) -> Exception:
    """Return the same error, marked so that Ray does not take it for a bug of its own."""
    kind = type(error)
    marked: Exception = type(kind.__name__, (kind, UserCodeException), {})(*error.args)
    return marked
