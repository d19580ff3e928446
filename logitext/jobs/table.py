"""Judge the rows of a table, and send each verdict to the files that are to hold it."""

import asyncio
import threading
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from logitext.classifying.classify import Classification
from logitext.classifying.run import Options, Run
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.monitor.turns import judge_class
from logitext.reports.results import AuditTrail, ResultColumns, beside
from logitext.reports.review import ReviewFile
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import Table
from logitext.tables.rows import Notify, Row
from logitext.tables.writing import output_format, write_table

_T = TypeVar("_T")

Batch = list[tuple[Row, Verdict]]
Sink = Callable[[Batch], None]

_READ_AHEAD = 1024


@dataclass(eq=False)
class TableJob:
    """One pass over a table. Only the rows that await their verdicts are held.

    Rows are lone messages, judged in this process, unless a subclass has other `_verdicts`.
    """

    doc: Document
    table: Table
    chosen: Mapping[str, str]
    """The columns that the user has named, by variable."""
    given: Mapping[str, Value]
    options: Options
    notify: Notify
    key: str | None = None
    """A column that identifies a row, and holds no variable."""
    evidence: bool = field(default=False, kw_only=True)

    _layout = ResultColumns

    def __post_init__(self) -> None:
        doc, table, key = self.doc, self.table, self.key
        doc.require_outputs()
        self.size = table.size
        others = [column for column in table.columns if column != key]
        self._source = MessageColumns(
            doc, others, table.sample, self.chosen, self.given, self.notify
        )
        texts = [self._source.by_variable[name] for name in self._source.texts]
        self.shown = [key, *texts] if key else texts
        """The columns by which a person knows a row."""
        self._run = Run(self.options)
        self._model = self._run.model_for(doc)
        self._waiting: deque[Row] = deque()

    @property
    def usage(self) -> Usage:
        return self._run.usage

    async def batches(self) -> AsyncGenerator[Batch]:
        """Rows with their verdicts, in order, as soon as they are ready."""
        async with aclosing(self._verdicts()) as batches:
            async for verdicts in batches:
                yield [(self._waiting.popleft(), verdict) for verdict in verdicts]

    async def estimate(self) -> Usage:
        messages = (self._source.message(row.cells) for row in self.table)
        judge = judge_class(self.doc)
        return await Classification(self.doc, messages, self.given, self._run, judge).estimate()

    @contextmanager
    def results_file(self, target: str) -> Iterator[Sink]:
        """Every row with its results. In JSON, reasons are objects and there is an audit trail."""
        columns = self._layout(self.doc, self.table.columns, self.notify, self.evidence)
        audit = columns.add("audit") if output_format(target) in ("json", "jsonl") else None
        trail = AuditTrail(self.doc, self._model, self.given)

        def write_batch(batch: Batch) -> None:
            if audit:
                trail.stamp()
            for row, verdict in batch:
                results = columns.cells(verdict, for_json=bool(audit))
                if audit:
                    results[audit] = trail.of(verdict)
                write(beside(row.cells, results))

        with write_table(target, columns.all, notify=self.notify) as write:
            yield write_batch

    @contextmanager
    def review_file(self, target: Path, size: int) -> Iterator[Sink]:
        """The `size` least sure rows, with columns for a person's labels."""
        review = ReviewFile(target, self.doc, self.table.columns, size, self.notify, self.evidence)

        def offer(batch: Batch) -> None:
            for row, verdict in batch:
                review.queue.offer(row.cells, verdict)

        with review.writing():
            yield offer

    def _verdicts(self) -> AsyncGenerator[Sequence[Verdict]]:
        messages = self._taken(self.table, lambda row: self._source.message(row.cells))
        return Classification(
            self.doc, messages, self.given, self._run, judge_class(self.doc), evidence=self.evidence
        ).batches

    def _taken(
        self, rows: Iterable[Row], read: Callable[[Row], _T]
    ) -> Iterable[_T] | AsyncIterable[_T]:
        """What is `read` from each row, which from then on awaits its verdict."""

        def take(row: Row) -> _T:
            self._waiting.append(row)
            return read(row)

        return arriving(map(take, rows)) if self.table.size is None else map(take, rows)


async def arriving(items: Iterable[_T]) -> AsyncIterator[_T]:
    """A pipe's items, read by a thread so that neither verdicts nor the exit wait for it."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[_T] | Exception | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def send(event: tuple[_T] | Exception | None) -> None:
        room.acquire()
        with suppress(RuntimeError):  # The run has ended, and its loop is closed.
            loop.call_soon_threadsafe(queue.put_nowait, event)

    def read() -> None:
        try:
            for item in items:
                send((item,))
        except Exception as error:
            send(error)
        else:
            send(None)

    threading.Thread(target=read, daemon=True).start()
    while (event := await queue.get()) is not None:
        room.release()
        if isinstance(event, Exception):
            raise event
        yield event[0]
