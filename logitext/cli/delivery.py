"""Take a table's rows to a judge, and their verdicts to files or the screen as they come."""

import asyncio
import shutil
import signal
import sys
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, aclosing, suppress
from typing import Any

from logitext.classifying.verdict import Verdict
from logitext.cli.printing import ProgressBar, note, report_usage
from logitext.concurrency.pipeline import arriving
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.models.interface import Model
from logitext.reports.listing import Listing, Tally
from logitext.reports.results import AuditTrail, ResultColumns, beside
from logitext.tables.messages import MessageColumns
from logitext.tables.reading import Table
from logitext.tables.rows import Row
from logitext.tables.writing import output_format, write_table

Batch = list[tuple[Row, Verdict]]


class Delivery(ExitStack):
    """One pass over a table. Its files are finished when its block ends."""

    def __init__(
        self,
        doc: Document,
        table: Table,
        chosen: Mapping[str, str],
        given: Mapping[str, Value],
        key: str | None = None,
    ) -> None:
        """`key` is the column that names each row's conversation, for a monitor."""
        super().__init__()
        doc.require_outputs()
        others = [column for column in table.columns if column != key]
        self.source = MessageColumns(doc, others, table.sample, chosen, given, note)
        self.tally = Tally(doc)
        self.sinks: list[Callable[[Batch], None]] = []
        self._doc, self._table, self._given, self._key = doc, table, given, key

    def send_to(
        self, output: str | None, as_json: bool, columns: Callable[[], ResultColumns], model: Model
    ) -> None:
        """Open the results file and JSON as asked for, or else a table for people."""
        targets = dict.fromkeys(filter(None, [output, "-" if as_json else None]))
        files = [self._file(target, columns(), model) for target in targets]
        self.sinks += files or [self._screen()]

    async def beside_rows(
        self,
        rows: Iterable[Row],
        read: Callable[[Row], object],
        judge: Callable[[Any], AsyncGenerator[Sequence[Verdict]]],
    ) -> AsyncGenerator[Batch]:
        """Yield the rows with the verdicts on what is `read` from them. Few are held at once."""
        waiting = deque[Row]()

        def take(row: Row) -> object:
            waiting.append(row)
            return read(row)

        taken = arriving(map(take, rows)) if self._table.size is None else map(take, rows)
        async with aclosing(judge(taken)) as batches:
            async for verdicts in batches:
                yield [(waiting.popleft(), verdict) for verdict in verdicts]

    def run(self, batches: AsyncGenerator[Batch], size: int | None) -> None:
        """Ctrl-C and SIGTERM both raise `KeyboardInterrupt`, between rows and never within one."""
        with suppress(asyncio.CancelledError), ProgressBar("rows", size) as bar:
            return asyncio.run(self._deliver(batches, bar))
        raise KeyboardInterrupt

    def report(self, done: str, usage: Usage) -> None:
        for line in self.tally.lines():
            note(line)
        report_usage(done, usage)

    async def _deliver(self, batches: AsyncGenerator[Batch], bar: ProgressBar) -> None:
        # Windows has no such handlers, and neither has a thread other than the main one.
        with suppress(NotImplementedError, RuntimeError):
            if task := asyncio.current_task():
                task.get_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with aclosing(batches):
            async for batch in batches:
                with bar.hidden():
                    for sink in self.sinks:
                        sink(batch)
                    sys.stdout.flush()
                for row, verdict in batch:
                    self.tally.add(row, verdict)
                bar.advance(len(batch))

    def _file(self, target: str, columns: ResultColumns, model: Model) -> Callable[[Batch], None]:
        """Return a sink of rows with their results. JSON also gets an audit trail."""
        audit = columns.add("audit") if output_format(target) in ("json", "jsonl") else None
        trail = AuditTrail(self._doc, model, self._given)
        write = self.enter_context(write_table(target, columns.all, notify=note))

        def write_batch(batch: Batch) -> None:
            if audit:
                trail.stamp()
            for row, verdict in batch:
                results = columns.cells(verdict, for_json=bool(audit))
                if audit:
                    results[audit] = trail.of(verdict)
                write(beside(row.cells, results))

        return write_batch

    def _screen(self) -> Callable[[Batch], None]:
        texts = [self.source.by_variable[name] for name in self.source.texts]
        shown = [self._key, *texts] if self._key else texts
        width = shutil.get_terminal_size((100, 24)).columns
        listing = Listing(self._doc, shown, self._table.size, width)

        def print_batch(batch: Batch) -> None:
            if not self.tally.rows:
                print(listing.header())
            print("\n".join(line for row, verdict in batch for line in listing.lines(row, verdict)))

        return print_batch
