"""`logitext classify`: a verdict with its reason for every row of a table."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from logitext.cli.delivery import deliver, printer
from logitext.cli.exits import Exit
from logitext.cli.files import FILE_OR_STDIN, OUTPUT, load_policy
from logitext.cli.options import (
    counted,
    json_option,
    model_options,
    policy_argument,
    read_pairs,
    read_settings,
    report_usage,
    results_option,
    set_option,
)
from logitext.cli.tables import Reading, column_option, note, table_options
from logitext.errors import InputError, LogitextError
from logitext.formats.classifying import TableClassification
from logitext.formats.listing import Tally
from logitext.formats.messages import wanted_columns
from logitext.formats.writing import output_format
from logitext.solver.run import Options


@click.command()
@policy_argument
@click.argument("file", type=FILE_OR_STDIN)
@results_option
@json_option
@click.option("--review", type=OUTPUT, help="Write the unknown and least sure rows here too.")
@click.option(
    "--review-size",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    help="The most rows to review.",
)
@click.option("--dry-run", is_flag=True, help="Estimate requests and tokens, and ask nothing.")
@click.option("--ray", is_flag=True, help="Run on Ray: at $RAY_ADDRESS, else on this machine.")
@click.option(
    "--actors",
    type=click.IntRange(min=1),
    help="How many processes judge on Ray.  [default: one for each CPU but one]",
)
@set_option
@column_option
@table_options
@model_options()
def classify(
    policy: Path,
    file: str,
    output: str | None,
    as_json: bool,
    review: Path | None,
    review_size: int,
    dry_run: bool,
    ray: bool,
    actors: int | None,
    settings: tuple[str, ...],
    columns: tuple[str, ...],
    reading: Reading,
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
    started = time.monotonic()
    begin = _classification(ray, actors)
    doc = load_policy(policy)
    given = read_settings(doc, settings)
    chosen = read_pairs("--column", columns)
    table = reading.open(file, wanted_columns(doc, chosen))
    for target in filter(None, (output, review)):
        output_format(target)
    run = begin(doc, table, columns=chosen, given=given, options=options, notify=note)
    if dry_run:
        _estimate(run, as_json)
        return

    tally = Tally(doc)
    targets = dict.fromkeys(filter(None, [output, "-" if as_json else None]))
    with ExitStack() as files:
        sinks = [files.enter_context(run.review_file(review, review_size))] if review else []
        sinks += [files.enter_context(run.results_file(target)) for target in targets]
        if not targets:
            texts = [run.source.by_variable[name] for name in run.source.texts]
            sinks.append(printer(doc, texts, table.size))
        try:
            # Under `asyncio.run`, Ctrl-C takes effect between rows and never within one.
            asyncio.run(deliver(run.batches(), table.size, sinks, tally))
        except (KeyboardInterrupt, LogitextError):
            if run.usage.requests or tally.rows:
                _report(run, tally, started)
            raise
    _report(run, tally, started)
    raise SystemExit(Exit.INCOMPLETE if tally.unknown else Exit.DONE)


def _classification(ray: bool, actors: int | None) -> Callable[..., TableClassification]:
    if ray:
        from logitext.cluster.tables import RayTableClassification

        return partial(RayTableClassification, actors=actors)
    if actors:
        raise InputError("--actors needs --ray")
    return TableClassification


def _report(run: TableClassification, tally: Tally, started: float) -> None:
    for line in tally.lines():
        note(line)
    report_usage(counted(tally.rows, "row"), run.usage, time.monotonic() - started)


def _estimate(run: TableClassification, as_json: bool) -> None:
    usage = asyncio.run(run.estimate())
    if as_json:
        names = ("requests", "input_tokens", "output_tokens", "reused")
        click.echo(json.dumps({name: getattr(usage, name) for name in names}))
    else:
        click.echo(
            f"at most {counted(usage.requests, 'request')} before any retries, with about "
            f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out; "
            f"{counted(usage.reused, 'answer')} can be reused"
        )
