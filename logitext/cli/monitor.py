"""`logitext monitor`: a verdict after each message of interleaved conversations."""

from functools import partial
from pathlib import Path

import click

from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.delivery import Delivery
from logitext.cli.files import FILE_OR_STDIN, OUTPUT
from logitext.cli.options import json_option, model_options, policy_options, results_option
from logitext.cli.printing import counted, note
from logitext.cli.tables import TableReader, table_options
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.monitor.log import Log, key_column
from logitext.monitor.monitor import Monitor
from logitext.reports.results import TurnColumns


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
    if not doc.outputs:
        raise InputError(f"{doc.source.name} has no clause or definition to monitor")
    key = key_column(table, key, note)
    delivery = Delivery(doc, table, reader.chosen, given, key)
    watcher = Monitor(doc, given=given, **options)
    log = Log(watcher, table, delivery.source, key, state, ignore_times)

    tally, finished = delivery.tally, False
    with log.resumed(note):
        try:
            with delivery:
                columns = partial(TurnColumns, doc, table.columns, note)
                delivery.send_to(output, as_json, columns, watcher.model)
                delivery.run(delivery.beside_rows(log.new_rows(), log.take, log.turns), log.size)
            finished = True
        finally:
            log.save(note, finished=finished)
            if finished or tally.rows:
                conversations = counted(len(watcher), "conversation")
                delivery.report(f"{counted(tally.rows, 'message')}, {conversations}", watcher.usage)
    raise SystemExit(Exit.INCOMPLETE if tally.unknown or table.is_unfinished else Exit.DONE)
