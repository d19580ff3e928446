"""Hand verdicts to their files or to the screen as they come, under a progress bar."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack, aclosing

from logitext.cli.printing import ProgressBar, note, report_usage
from logitext.jobs.table import Batch, Sink, TableJob
from logitext.reports.listing import Listing, Tally


def open_sinks(job: TableJob, files: ExitStack, output: str | None, as_json: bool) -> list[Sink]:
    """Return the results file and JSON as asked for, or else a table for people."""
    if targets := dict.fromkeys(filter(None, [output, "-" if as_json else None])):
        return [files.enter_context(job.results_file(target)) for target in targets]
    width = shutil.get_terminal_size((100, 24)).columns
    listing = Listing(job.doc, job.shown, job.table.size, width)
    unprinted = [listing.header()]

    def print_batch(batch: Batch) -> None:
        unprinted.extend(line for row, verdict in batch for line in listing.lines(row, verdict))
        print("\n".join(unprinted))
        unprinted.clear()

    return [print_batch]


async def deliver(job: TableJob, sinks: Sequence[Sink], tally: Tally) -> None:
    with ProgressBar("rows", job.size) as bar:
        async with aclosing(job.batches()) as batches:
            async for batch in batches:
                with bar.hidden():
                    for sink in sinks:
                        sink(batch)
                    sys.stdout.flush()
                for row, verdict in batch:
                    tally.add(row, verdict)
                bar.advance(len(batch))


def report(job: TableJob, tally: Tally, done: str) -> None:
    for line in tally.lines():
        note(line)
    report_usage(done, job.usage)
