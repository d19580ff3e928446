"""`logitext classify`: a verdict with its reason for every row of a table."""

import asyncio
import json
from functools import partial
from pathlib import Path

import click

from logitext.api.classifying import Classification, classified
from logitext.classifying.chats import reads_history, turn_variable
from logitext.classifying.run import Options, Run
from logitext.classifying.values import check_given_to_all
from logitext.cli import Exit
from logitext.cli.delivery import Delivery
from logitext.cli.files import FILE_OR_STDIN, OUTPUT
from logitext.cli.options import (
    POSITIVE,
    evidence_option,
    json_option,
    model_options,
    policy_options,
    results_option,
)
from logitext.cli.printing import counted, note
from logitext.cli.tables import TableReader, table_options
from logitext.errors import InputError, LogitextError
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.reports.results import ResultColumns, TurnColumns
from logitext.reports.review import ReviewFile
from logitext.tables.fields import record_column
from logitext.tables.rows import Row
from logitext.tables.writing import output_format


@click.command()
@policy_options
@click.argument("file", type=FILE_OR_STDIN)
@results_option
@json_option
@evidence_option
@click.option("--review", type=OUTPUT, help="Write the unknown and least sure rows here too.")
@click.option("--review-size", type=POSITIVE, default=200, help="The most rows to review.")
@click.option("--dry-run", is_flag=True, help="Estimate requests and tokens, and ask nothing.")
@click.option("--ray", is_flag=True, help="Run on Ray: at $RAY_ADDRESS, else on this machine.")
@click.option(
    "--actors",
    type=POSITIVE,
    help="How many processes judge on Ray.  [default: one for each CPU but one]",
)
@table_options
@model_options()
def classify(
    doc: Document,
    given: dict[str, Value],
    file: str,
    output: str | None,
    as_json: bool,
    evidence: bool,
    review: Path | None,
    review_size: int,
    dry_run: bool,
    ray: bool,
    actors: int | None,
    reader: TableReader,
    options: Options,
) -> None:
    """Give each message in a file a verdict, with its reason.

    FILE is CSV, TSV, JSON Lines, a workbook or plain lines; - is standard input. Answers are
    stored as they arrive, so a run that was stopped resumes by being run again.

    \b
      logitext classify forum.lt messages.csv
      logitext classify forum.lt export.xlsx --column M=body -o verdicts.xlsx
      tail -f chat.log | logitext classify forum.lt - --json
    """
    if evidence and (ray or dry_run):
        raise InputError("--evidence cannot be used with --ray or --dry-run")
    if actors and not ray:
        raise InputError("--actors needs --ray")
    for target in (output, review):
        output_format(target or "-")  # A bad ending is refused even by a dry run.
    table = reader.open(file, doc)
    record = record_column(table.sample)
    if review and record and reads_history(doc):
        chats = str(table.nested).rpartition(".")[0]
        raise InputError(
            "a review of lone turns would lose the turns before them; pass "
            f"--column {turn_variable(doc, given)}={chats} to review whole chats"
        )
    key = record if doc.memories and not (ray or evidence) else None
    delivery, run = Delivery(doc, table, reader.chosen, given, key), Run(options)
    check_given_to_all(doc, given)

    def read(row: Row) -> dict[str, object]:
        return delivery.source.message(row.cells)

    if dry_run:
        estimate = Classification(doc, map(read, table), given, run).estimate()
        _print_estimate(asyncio.run(estimate), as_json)
        return
    if ray:
        from logitext.cluster.job import RayJob, rows_on_ray

        job = RayJob(doc, given, options, actors)
        model, usage, batches = job.model, job.usage, rows_on_ray(job, table, read)
    elif key:  # A monitor goes through each chat just once.
        from logitext.monitor.log import Log
        from logitext.monitor.monitor import Monitor

        monitor = Monitor(doc, given=given, **options)
        log = Log(monitor, table, delivery.source, key)
        model, usage = monitor.model, lambda: monitor.usage
        batches = delivery.beside_rows(log.new_rows(), log.take, log.turns)
    else:
        model, usage = run.model_for(doc), lambda: run.usage
        judge = partial(classified, doc, given=given, run=run, evidence=evidence)
        batches = delivery.beside_rows(table, read, judge)

    with delivery:
        if review:
            chosen = ReviewFile(review, doc, table.columns, review_size, note, evidence)
            delivery.enter_context(chosen.writing())
            delivery.sinks.append(chosen.offer_all)
        layout = TurnColumns if key else ResultColumns
        columns = partial(layout, doc, table.columns, note, evidence)
        delivery.send_to(output, as_json, columns, model)
        try:
            delivery.run(batches, table.size)
        except (KeyboardInterrupt, LogitextError):
            if usage().requests or delivery.tally.rows:
                delivery.report(counted(delivery.tally.rows, "row"), usage())
            raise
    delivery.report(counted(delivery.tally.rows, "row"), usage())
    raise SystemExit(Exit.INCOMPLETE if delivery.tally.unknown else Exit.DONE)


def _print_estimate(usage: Usage, as_json: bool) -> None:
    if as_json:
        names = ("requests", "input_tokens", "output_tokens", "reused")
        click.echo(json.dumps({name: getattr(usage, name) for name in names}))
    else:
        click.echo(
            f"at most {counted(usage.requests, 'request')} before any retries, with about "
            f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out; "
            f"{counted(usage.reused, 'answer')} can be reused"
        )
