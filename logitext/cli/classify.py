"""`logitext classify`: a verdict with its reason for every row of a table."""

import asyncio
import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from logitext.classifying.run import Options
from logitext.cli import Exit
from logitext.cli.delivery import deliver, open_sinks, report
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
from logitext.jobs.table import TableJob
from logitext.language.document import Document, Value
from logitext.reports.listing import Tally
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
    begin = _kind_of_job(ray, actors)
    table = reader.open(file, doc)
    if doc.memories and not (ray or evidence):  # A monitor goes through each chat just once.
        from logitext.jobs.monitoring import MonitorJob, record_column

        begin = partial(MonitorJob, key=key) if (key := record_column(table)) else begin
    for target in (output, review):
        output_format(target or "-")  # A bad ending is refused even by a dry run.
    job = begin(doc, table, reader.chosen, given, options, note, evidence=evidence)
    if dry_run:
        _estimate(job, as_json)
        return

    tally = Tally(doc)
    with ExitStack() as files:
        sinks = [files.enter_context(job.review_file(review, review_size))] if review else []
        sinks += open_sinks(job, files, output, as_json)
        try:
            # Under `asyncio.run`, Ctrl-C takes effect between rows and never within one.
            asyncio.run(deliver(job, sinks, tally))
        except (KeyboardInterrupt, LogitextError):
            if job.usage.requests or tally.rows:
                report(job, tally, counted(tally.rows, "row"))
            raise
    report(job, tally, counted(tally.rows, "row"))
    raise SystemExit(Exit.INCOMPLETE if tally.unknown else Exit.DONE)


def _kind_of_job(ray: bool, actors: int | None) -> Callable[..., TableJob]:
    if ray:
        from logitext.cluster.inputs import RayTableJob

        return partial(RayTableJob, actors=actors)
    if actors:
        raise InputError("--actors needs --ray")
    return TableJob


def _estimate(job: TableJob, as_json: bool) -> None:
    usage = asyncio.run(job.estimate())
    if as_json:
        names = ("requests", "input_tokens", "output_tokens", "reused")
        click.echo(json.dumps({name: getattr(usage, name) for name in names}))
    else:
        click.echo(
            f"at most {counted(usage.requests, 'request')} before any retries, with about "
            f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out; "
            f"{counted(usage.reused, 'answer')} can be reused"
        )
