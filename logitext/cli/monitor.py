"""`logitext monitor`: a verdict after each message of interleaved conversations."""

import asyncio
import signal
import sys
import threading
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.delivery import deliver, open_sinks, report
from logitext.cli.files import FILE_OR_STDIN, OUTPUT
from logitext.cli.options import json_option, model_options, policy_options, results_option
from logitext.cli.printing import counted, note
from logitext.cli.tables import TableReader, table_options
from logitext.jobs.monitoring import MonitorJob
from logitext.language.document import Document, Value
from logitext.reports.listing import Tally


@click.command()
@policy_options
@click.argument("file", type=FILE_OR_STDIN)
@click.option(
    "--key",
    metavar="COLUMN",
    help="The column that names each message's conversation.  [default: found by its name]",
)
@click.option("--state", type=OUTPUT, help="Go on from this file if it exists, and save to it.")
@click.option(
    "--ignore-times", is_flag=True, help="Take the rows in their order, whatever their timestamps."
)
@results_option
@json_option
@table_options
@model_options()
def monitor(
    doc: Document,
    given: dict[str, Value],
    file: str,
    key: str | None,
    state: Path | None,
    ignore_times: bool,
    output: str | None,
    as_json: bool,
    reader: TableReader,
    options: Options,
) -> None:
    """Follow conversations, with a verdict after each message.

    FILE is read as by classify; - is standard input. Conversations may be interleaved, and the
    rows of each must be oldest first.

    \b
      logitext monitor scams.lt chats.csv
      logitext monitor scams.lt today.csv --key thread --state chats.state -o verdicts.csv
      tail -f chats.jsonl | logitext monitor scams.lt - --state chats.state --json
    """
    table = reader.open(file, doc, names=[key] if key else [], growing=state is not None)
    if table.is_unfinished:
        note(
            f"{table.name}: the last line may be half written, so it is left for the next run; "
            "if it is whole, end it with a line break and run again"
        )
    job = MonitorJob(doc, table, reader.chosen, given, options, note, key, state, ignore_times)

    tally, finished = Tally(doc), False
    with job.resumed():
        try:
            with ExitStack() as files:
                _run_until_stopped(deliver(job, open_sinks(job, files, output, as_json), tally))
            finished = True
        finally:
            job.save(finished=finished)
            if finished or tally.rows:
                conversations = counted(len(job.monitor), "conversation")
                report(job, tally, f"{counted(tally.rows, 'message')}, {conversations}")
    raise SystemExit(Exit.INCOMPLETE if tally.unknown or table.is_unfinished else Exit.DONE)


def _run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """A service is stopped by SIGTERM, so that too must end it between two verdicts."""

    async def run() -> None:
        task = asyncio.current_task()
        if (
            task
            and sys.platform != "win32"
            and threading.current_thread() is threading.main_thread()
        ):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await work

    with suppress(asyncio.CancelledError):
        return asyncio.run(run())
    raise KeyboardInterrupt
