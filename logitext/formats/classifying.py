"""Classify the rows of a table, and send each verdict to the files that are to hold it."""

from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from pathlib import Path

from logitext.formats.messages import MessageColumns
from logitext.formats.pipes import arriving
from logitext.formats.reading import Table
from logitext.formats.results import AuditTrail, ResultColumns, beside
from logitext.formats.review import ReviewFile
from logitext.formats.rows import Notify, Row, ignore
from logitext.formats.writing import output_format, write_table
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.solver.classify import Classification
from logitext.solver.run import Options, Run
from logitext.solver.verdict import Verdict

Batch = list[tuple[Row, Verdict]]
Sink = Callable[[Batch], None]


class TableClassification:
    """One pass over a table. Only the rows that await their verdicts are held."""

    def __init__(
        self,
        doc: Document,
        table: Table,
        *,
        columns: Mapping[str, str],
        given: Mapping[str, Value],
        options: Options,
        notify: Notify = ignore,
    ) -> None:
        doc.require_outputs()
        sample = [row.cells for row in table.sample]
        self.doc = doc
        self.table = table
        self.source = MessageColumns(
            doc, table.columns, sample, chosen=columns, given=given, notify=notify
        )
        self._given = given
        self._notify = notify
        self._waiting: deque[Row] = deque()
        self._rehearsing = False
        from_pipe = table.size is None
        messages = arriving(self._messages()) if from_pipe else self._messages()
        self._verdicts = Classification(doc, messages, given, Run(options))
        self.usage = self._verdicts.usage

    async def batches(self) -> AsyncGenerator[Batch]:
        """Rows with their verdicts, in order, as soon as they are ready."""
        async with aclosing(self._verdicts.batches) as batches:
            async for verdicts in batches:
                yield [(self._waiting.popleft(), verdict) for verdict in verdicts]

    async def estimate(self) -> Usage:
        self._rehearsing = True
        return await self._verdicts.estimate()

    @contextmanager
    def results_file(self, target: str | Path) -> Iterator[Sink]:
        """Every row with its results. In JSON, reasons are objects and there is an audit trail."""
        columns = ResultColumns(self.doc, self.table.columns, self._notify)
        with write_table(target, columns.all, notify=self._notify) as write:

            def write_cells(batch: Batch) -> None:
                for row, verdict in batch:
                    write(beside(row.cells, columns.cells(verdict)))

            def write_json(batch: Batch) -> None:
                trail.stamp()
                for row, verdict in batch:
                    results = columns.cells(verdict, for_json=True)
                    results[audit] = trail.of(verdict)
                    write(beside(row.cells, results))

            if output_format(target) in ("json", "jsonl"):
                audit = columns.add("audit")
                trail = AuditTrail(self.doc, self._verdicts.model, self._given)
                yield write_json
            else:
                yield write_cells

    @contextmanager
    def review_file(self, target: Path, size: int) -> Iterator[Sink]:
        """The `size` least sure rows, with empty columns for a person's labels."""
        review = ReviewFile(target, self.doc, self.table.columns, size, self._notify)

        def offer(batch: Batch) -> None:
            for row, verdict in batch:
                review.queue.offer(row.cells, verdict)

        with review.writing():
            yield offer

    def _messages(self) -> Iterator[dict[str, object]]:
        for row in self.table:
            if not self._rehearsing:
                self._waiting.append(row)
            yield self.source.message(row.cells)
